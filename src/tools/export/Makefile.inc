libprogram_a_SOURCES += \
	%D%/images.c \
	%D%/images.h \
	%D%/table.c \
	%D%/table.h \
	%D%/table_csv.c \
	%D%/xdmf.c \
	%D%/xdmf.h
