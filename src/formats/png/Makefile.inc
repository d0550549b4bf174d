libcore_a_SOURCES += \
	%D%/picture_png.c
