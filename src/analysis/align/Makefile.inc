libslabcorr_a_SOURCES += \
	%D%/align.c \
	%D%/align.h \
	%D%/batches.c \
	%D%/chain.c \
	%D%/options.c \
	%D%/passes.c \
	%D%/prescan.c \
	%D%/range_ends.c \
	%D%/shifts.c
