libslabcorr_a_SOURCES += \
	%D%/detector.c \
	%D%/detector.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/roster.c \
	%D%/roster.h \
	%D%/sizing.c \
	%D%/sizing.h \
	%D%/supply.c \
	%D%/supply.h
