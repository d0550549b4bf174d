libcore_a_SOURCES += \
	%D%/page_axes.c \
	%D%/page_axes.h \
	%D%/page_list.c \
	%D%/page_list.h \
	%D%/page_reader.c \
	%D%/page_reader.h \
	%D%/picture.c \
	%D%/picture.h \
	%D%/picture_array.c \
	%D%/pictures_source.c \
	%D%/series.c \
	%D%/series.h
