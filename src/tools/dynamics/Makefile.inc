libprogram_a_SOURCES += \
	%D%/export.c \
	%D%/figure.c \
	%D%/scene.c \
	%D%/tools.h
