cuda_sources += \
	%D%/subshift_cuda.cu

libcore_a_SOURCES += \
	%D%/subshift.h

libtuned_a_SOURCES += \
	%D%/subshift_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/subshift_reference.c
