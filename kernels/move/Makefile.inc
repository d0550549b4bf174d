cuda_sources += \
	%D%/move_cuda.cu

cuda_headers += \
	%D%/move_integers.cuh

libcore_a_SOURCES += \
	%D%/move.h \
	%D%/warp.h

libtuned_a_SOURCES += \
	%D%/move_cpu.c \
	%D%/warp_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/move_reference.c
