libcore_a_SOURCES += \
	%D%/description.c \
	%D%/description.h \
	%D%/ome.c \
	%D%/ome.h \
	%D%/picture_tiff.c \
	%D%/tiff_page.c \
	%D%/tiff_page.h \
	%D%/tiff_samples.c \
	%D%/tiff_samples.h \
	%D%/tiff_writer.c \
	%D%/tiff_writer.h \
	%D%/twin_directory.c \
	%D%/twin_directory.h
