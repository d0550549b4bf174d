libcore_a_SOURCES += \
	%D%/picture_jpeg.c
