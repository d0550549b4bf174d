cuda_sources += \
	%D%/unpack_cuda.cu

libslabcorr_a_SOURCES += \
	%D%/unpack.h \
	%D%/unpack_math.h

libtuned_a_SOURCES += \
	%D%/unpack_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/unpack_reference.c
