libprogram_a_SOURCES += \
	%D%/curves.c \
	%D%/curves.h \
	%D%/export.c \
	%D%/figure.c \
	%D%/model.c \
	%D%/scene.c \
	%D%/tools.h
