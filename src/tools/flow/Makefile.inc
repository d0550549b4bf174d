libprogram_a_SOURCES += \
	%D%/figure.c \
	%D%/layer.c \
	%D%/layer.h \
	%D%/scene.c
