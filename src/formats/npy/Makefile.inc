libcore_a_SOURCES += \
	%D%/npy_header.c \
	%D%/npy_header.h \
	%D%/npy_source.c
