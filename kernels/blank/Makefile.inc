cuda_sources += \
	%D%/blank_cuda.cu

libcore_a_SOURCES += \
	%D%/blank.h %D%/blank_math.h

libtuned_a_SOURCES += \
	%D%/blank_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/blank_reference.c
