libprogram_a_SOURCES += \
	%D%/canvas.h \
	%D%/canvas_absent.c \
	%D%/canvas_cairo.c \
	%D%/colour.c \
	%D%/colour.h \
	%D%/figure.c \
	%D%/figure.h \
	%D%/input_frames.c \
	%D%/input_frames.h \
	%D%/lettering.c \
	%D%/lettering.h \
	%D%/panel.c \
	%D%/panel.h
