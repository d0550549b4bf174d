cuda_sources += \
	%D%/coarse_cuda.cu

libcore_a_SOURCES += \
	%D%/coarse.h \
	%D%/coarse_tables.c

libtuned_a_SOURCES += \
	%D%/coarse_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/coarse_reference.c
