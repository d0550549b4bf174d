cuda_sources += \
	%D%/features_cuda.cu

libcore_a_SOURCES += \
	%D%/features.h \
	%D%/features_math.h

libtuned_a_SOURCES += \
	%D%/features_cpu.c
