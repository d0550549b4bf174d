cuda_sources += \
	%D%/polish_cuda.cu

libcore_a_SOURCES += \
	%D%/polish.h

libtuned_a_SOURCES += \
	%D%/polish_cpu.c
