libprogram_a_SOURCES += \
	%D%/export.c \
	%D%/figure.c \
	%D%/histogram.c \
	%D%/scene.c \
	%D%/star.c \
	%D%/tools.h
