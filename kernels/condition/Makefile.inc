cuda_sources += \
	%D%/condition_cuda.cu

libcore_a_SOURCES += \
	%D%/condition.h

libtuned_a_SOURCES += \
	%D%/condition_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/condition_reference.c
