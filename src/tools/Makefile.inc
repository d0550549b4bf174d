libprogram_a_SOURCES += \
	%D%/recall.c \
	%D%/recall.h \
	%D%/tools.c \
	%D%/tools.h
