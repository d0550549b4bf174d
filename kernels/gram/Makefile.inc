cuda_sources += \
	%D%/gram_cuda.cu

libcore_a_SOURCES += \
	%D%/gram.h

libtuned_a_SOURCES += \
	%D%/gram_cpu.c
