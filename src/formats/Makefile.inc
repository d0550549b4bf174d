libslabcorr_a_SOURCES += \
	%D%/frame_form.h \
	%D%/picture.c \
	%D%/picture.h \
	%D%/source_formats.c
