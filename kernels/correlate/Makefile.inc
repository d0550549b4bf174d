cuda_headers += \
	%D%/correlate_cuda.cuh

cuda_sources += \
	%D%/correlate_cuda.cu \
	%D%/fused_cube.cu \
	%D%/fused_direct.cu \
	%D%/fused_square.cu

libcore_a_SOURCES += \
	%D%/correlate.h \
	%D%/peak.h \
	%D%/plane.h \
	%D%/simd.h \
	%D%/simd_field.h

libtuned_a_SOURCES += \
	%D%/correlate_cpu.c \
	%D%/ensemble_cpu.c \
	%D%/plane_cpu.c \
	%D%/simd_cpu.c \
	%D%/simd_search_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/correlate_reference.c
