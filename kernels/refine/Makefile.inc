cuda_headers += \
	%D%/refine_cuda.cuh

cuda_sources += \
	%D%/refine_cuda.cu \
	%D%/refine_image.cu \
	%D%/refine_volume.cu

libcore_a_SOURCES += \
	%D%/refine.h \
	%D%/refine_math.h \
	%D%/scatter.h

libtuned_a_SOURCES += \
	%D%/refine_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/refine_reference.c
