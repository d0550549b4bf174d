cuda_sources += \
	%D%/deform_cuda.cu

libcore_a_SOURCES += \
	%D%/deform.h \
	%D%/direct_sample.cuh

libtuned_a_SOURCES += \
	%D%/deform_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/deform_reference.c
