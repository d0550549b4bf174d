cuda_headers += \
	%D%/score_cuda.cuh

cuda_sources += \
	%D%/careful_cuda.cu \
	%D%/quick_correlate.cu \
	%D%/quick_normalise.cu \
	%D%/score_cuda.cu

libslabcorr_a_SOURCES += \
	%D%/careful_math.h \
	%D%/direct_math.h \
	%D%/quick_math.h \
	%D%/score.h \
	%D%/score_covers.c \
	%D%/score_cpu.h \
	%D%/score_tiling.c \
	%D%/score_tiling.h

libtuned_a_SOURCES += \
	%D%/careful_cpu.c \
	%D%/quick_cpu.c \
	%D%/score_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/score_reference.c
