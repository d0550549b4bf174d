cuda_headers += \
	%D%/lines_cuda.cuh

cuda_sources += \
	%D%/lines_cuda.cu

libcore_a_SOURCES += \
	%D%/levels.c \
	%D%/levels.h \
	%D%/levels_math.h \
	%D%/lines.h \
	%D%/lines_cpu.h \
	%D%/tiling.c \
	%D%/tiling.h \
	%D%/transform.c \
	%D%/transform.h

libtuned_a_SOURCES += \
	%D%/lines_cpu.c
