libslabcorr_a_SOURCES += \
	%D%/array.c \
	%D%/array.h \
	%D%/catalogue.c \
	%D%/catalogue.h \
	%D%/dataset.c \
	%D%/dataset.h \
	%D%/discover.c \
	%D%/discover.h \
	%D%/hdf5_source.c \
	%D%/hdf5_source.h \
	%D%/inspect.c \
	%D%/inspect.h \
	%D%/probe_driver.c \
	%D%/probe_driver.h \
	%D%/virtual.c \
	%D%/virtual.h
