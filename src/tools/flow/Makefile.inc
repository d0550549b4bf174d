libprogram_a_SOURCES += \
	%D%/export.c \
	%D%/figure.c \
	%D%/layer.c \
	%D%/layer.h \
	%D%/scene.c \
	%D%/tools.h
