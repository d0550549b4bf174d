libprogram_a_SOURCES += \
	%D%/files.c \
	%D%/files.h \
	%D%/light.c \
	%D%/light.h \
	%D%/scene.c \
	%D%/scene.h
