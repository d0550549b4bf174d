cuda_sources += \
	%D%/powers_cuda.cu

libcore_a_SOURCES += \
	%D%/collect.c \
	%D%/counts_math.h \
	%D%/every_math.h \
	%D%/intake.c \
	%D%/intake_math.h \
	%D%/lags.h \
	%D%/layout.c \
	%D%/series.c \
	%D%/series.h \
	%D%/state.h \
	%D%/store.c \
	%D%/tiers_math.h \
	%D%/tracks.h
