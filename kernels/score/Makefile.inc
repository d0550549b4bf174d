cuda_headers += \
	%D%/score_cuda.cuh

cuda_sources += \
	%D%/f32_correlate.cu \
	%D%/f32_normalise.cu \
	%D%/f64_cuda.cu \
	%D%/score_cuda.cu

libcore_a_SOURCES += \
	%D%/direct_math.h \
	%D%/f32_math.h \
	%D%/f64_math.h \
	%D%/score.h \
	%D%/score_covers.c \
	%D%/score_cpu.h \
	%D%/score_tiling.c \
	%D%/score_tiling.h \
	%D%/wide.c \
	%D%/wide.h \
	%D%/wide_math.h

libtuned_a_SOURCES += \
	%D%/f32_cpu.c \
	%D%/f64_cpu.c \
	%D%/score_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/score_reference.c
