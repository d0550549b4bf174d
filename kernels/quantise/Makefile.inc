cuda_sources += \
	%D%/quantise_cuda.cu

libcore_a_SOURCES += \
	%D%/quantise.h \
	%D%/quantise_table.c

libtuned_a_SOURCES += \
	%D%/quantise_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/quantise_reference.c
