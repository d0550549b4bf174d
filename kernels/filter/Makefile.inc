cuda_sources += \
	%D%/filter_cuda.cu

libcore_a_SOURCES += \
	%D%/filter.h

libtuned_a_SOURCES += \
	%D%/filter_cpu.c
