libcore_a_SOURCES += \
	%D%/engine.c \
	%D%/job.h \
	%D%/session.c \
	%D%/session.h
