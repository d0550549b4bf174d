libprogram_a_SOURCES += \
	%D%/figure.c \
	%D%/scene.c
