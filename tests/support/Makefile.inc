tests_libsupport_a_SOURCES += \
	%D%/awkward.c \
	%D%/awkward.h \
	%D%/command.c \
	%D%/command.h \
	%D%/datasets.c \
	%D%/datasets.h \
	%D%/footage.c \
	%D%/footage.h \
	%D%/hard_frames.c \
	%D%/hard_frames.h \
	%D%/movie.c \
	%D%/movie.h \
	%D%/pairs.c \
	%D%/pairs.h \
	%D%/pixels.c \
	%D%/pixels.h \
	%D%/testing.c \
	%D%/testing.h \
	%D%/trial.c \
	%D%/trial.h
