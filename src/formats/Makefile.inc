libslabcorr_a_SOURCES += \
	%D%/frame_form.h \
	%D%/hyperstack.c \
	%D%/hyperstack.h \
	%D%/page_order.c \
	%D%/page_order.h \
	%D%/picture.c \
	%D%/picture.h \
	%D%/source_formats.c
