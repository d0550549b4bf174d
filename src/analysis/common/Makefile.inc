libcore_a_SOURCES += \
	%D%/blanks.c \
	%D%/blanks.h \
	%D%/contrast.c \
	%D%/contrast.h \
	%D%/flags.c \
	%D%/flags.h \
	%D%/host_stages.c \
	%D%/host_stages.h \
	%D%/measure.c \
	%D%/measure.h \
	%D%/sizes.c \
	%D%/sizes.h \
	%D%/tiles.c \
	%D%/tiles.h \
	%D%/validation.c \
	%D%/validation.h
