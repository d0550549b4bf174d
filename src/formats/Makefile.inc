libcore_a_SOURCES += \
	%D%/flat_file.c \
	%D%/flat_file.h \
	%D%/frame_form.h \
	%D%/hyperstack.c \
	%D%/hyperstack.h \
	%D%/inspection.c \
	%D%/inspection.h \
	%D%/signature.c \
	%D%/signature.h \
	%D%/source_formats.c \
	%D%/source_formats.h \
	%D%/table_file.c \
	%D%/table_file.h
