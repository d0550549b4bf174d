libslabcorr_a_SOURCES += \
	%D%/frame_form.h \
	%D%/picture.c \
	%D%/picture.h
