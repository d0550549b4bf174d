libprogram_a_SOURCES += \
	%D%/align_figure.c \
	%D%/canvas.h \
	%D%/canvas_absent.c \
	%D%/canvas_cairo.c \
	%D%/colour.c \
	%D%/colour.h \
	%D%/correlogram_figure.c \
	%D%/figure.c \
	%D%/figure.h \
	%D%/flow_figure.c \
	%D%/flow_layer.c \
	%D%/flow_layer.h \
	%D%/input_frames.c \
	%D%/input_frames.h \
	%D%/lettering.c \
	%D%/lettering.h \
	%D%/match_figure.c \
	%D%/panel.c \
	%D%/panel.h
