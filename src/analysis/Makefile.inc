libslabcorr_a_SOURCES += \
	%D%/analysis.c \
	%D%/analysis.h \
	%D%/contrast.c \
	%D%/contrast.h \
	%D%/flags.c \
	%D%/flags.h
