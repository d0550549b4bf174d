cuda_sources += \
	%D%/texture_cuda.cu

libcore_a_SOURCES += \
	%D%/texture.h

libtuned_a_SOURCES += \
	%D%/texture_cpu.c
