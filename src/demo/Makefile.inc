libprogram_a_SOURCES += \
	%D%/cells.c \
	%D%/files.c \
	%D%/files.h \
	%D%/light.c \
	%D%/light.h \
	%D%/scene.c \
	%D%/scene.h \
	%D%/spots.c \
	%D%/textures.c \
	%D%/vortex.c
