libcore_a_SOURCES += \
	%D%/checkpoint.c \
	%D%/checkpoint.h \
	%D%/checkpointer.c \
	%D%/checkpointer.h \
	%D%/identity.c \
	%D%/identity.h \
	%D%/recovery.c \
	%D%/recovery.h
