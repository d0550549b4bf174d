cuda_sources += \
	%D%/peaks_cuda.cu

libcore_a_SOURCES += \
	%D%/peaks.h \
	%D%/peaks_math.h

libtuned_a_SOURCES += \
	%D%/peaks_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/peaks_reference.c
