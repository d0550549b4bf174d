cuda_sources += \
	%D%/backdrop_cuda.cu

libslabcorr_a_SOURCES += \
	%D%/backdrop.h

libtuned_a_SOURCES += \
	%D%/backdrop_cpu.c
