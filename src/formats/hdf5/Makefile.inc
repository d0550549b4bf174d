libcore_a_SOURCES += \
	%D%/abilities.c \
	%D%/abilities.h \
	%D%/codec_plugins.c \
	%D%/codec_plugins.h \
	%D%/driver.c \
	%D%/driver.h \
	%D%/hdf5.c \
	%D%/hdf5.h
