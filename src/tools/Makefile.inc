libprogram_a_SOURCES += \
	%D%/tools.c \
	%D%/tools.h
