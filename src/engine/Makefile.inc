libslabcorr_a_SOURCES += \
	%D%/engine.c \
	%D%/interrupt.c \
	%D%/interrupt.h \
	%D%/job.h
