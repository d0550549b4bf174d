cuda_sources += \
	%D%/background_cuda.cu

libcore_a_SOURCES += \
	%D%/background.h

libtuned_a_SOURCES += \
	%D%/background_cpu.c
