libslabcorr_a_SOURCES += \
	%D%/array.c \
	%D%/array.h \
	%D%/catalogue.c \
	%D%/catalogue.h \
	%D%/discover.c \
	%D%/discover.h \
	%D%/probe_driver.c \
	%D%/probe_driver.h \
	%D%/source.c \
	%D%/source.h \
	%D%/survey.c \
	%D%/survey.h \
	%D%/virtual.c \
	%D%/virtual.h
