cuda_sources += \
	%D%/hot_cuda.cu

libcore_a_SOURCES += \
	%D%/hot.h

libtuned_a_SOURCES += \
	%D%/hot_cpu.c
