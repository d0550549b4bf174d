cuda_sources += \
	%D%/subsets_cuda.cu

libcore_a_SOURCES += \
	%D%/judging.h \
	%D%/subset.h \
	%D%/subset_pixels.cuh \
	%D%/subsets.h \
	%D%/subsets_math.h

libtuned_a_SOURCES += \
	%D%/subsets_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/subsets_reference.c
