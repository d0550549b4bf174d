cuda_sources += \
	%D%/resample_cuda.cu

libcore_a_SOURCES += \
	%D%/resample.h

libtuned_a_SOURCES += \
	%D%/resample_cpu.c
