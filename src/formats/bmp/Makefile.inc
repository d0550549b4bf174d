libcore_a_SOURCES += \
	%D%/bmp_header.c \
	%D%/bmp_header.h \
	%D%/picture_bmp.c
