cuda_sources += \
	%D%/decode_cuda.cu

libcore_a_SOURCES += \
	%D%/decode.h \
	%D%/decode_math.h

libtuned_a_SOURCES += \
	%D%/decode_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/decode_reference.c
