libcore_a_SOURCES += \
	%D%/bins.c \
	%D%/correlogram.c \
	%D%/correlogram.h \
	%D%/options.c
