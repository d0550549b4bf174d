cuda_sources += \
	%D%/equalise_cuda.cu

libcore_a_SOURCES += \
	%D%/equalise.h

libtuned_a_SOURCES += \
	%D%/equalise_cpu.c
