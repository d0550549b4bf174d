cuda_headers += \
	%D%/count_tiles.cuh

cuda_sources += \
	%D%/count_cuda.cu

libcore_a_SOURCES += \
	%D%/count.h \
	%D%/count_walks.c \
	%D%/count_walks.h

libtuned_a_SOURCES += \
	%D%/count_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/count_reference.c
