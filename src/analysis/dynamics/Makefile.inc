libcore_a_SOURCES += \
	%D%/batches.c \
	%D%/curves.c \
	%D%/decay.c \
	%D%/decay.h \
	%D%/dynamics.c \
	%D%/dynamics.h \
	%D%/frames.c \
	%D%/options.c \
	%D%/outputs.c \
	%D%/regions.c \
	%D%/sweep.c \
	%D%/two_time.c
