libslabcorr_a_SOURCES += \
	%D%/match.c \
	%D%/match.h \
	%D%/options.c \
	%D%/template.c
