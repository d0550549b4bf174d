cuda_sources += \
	%D%/clean_cuda.cu

libcore_a_SOURCES += \
	%D%/clean.h

libtuned_a_SOURCES += \
	%D%/clean_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/clean_reference.c
