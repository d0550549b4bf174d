cuda_sources += \
	%D%/deform_cuda.cu

libslabcorr_a_SOURCES += \
	%D%/deform.h

libtuned_a_SOURCES += \
	%D%/deform_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/deform_reference.c
