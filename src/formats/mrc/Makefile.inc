libcore_a_SOURCES += \
	%D%/mrc_header.c \
	%D%/mrc_header.h \
	%D%/mrc_source.c
