libcore_a_SOURCES += \
	%D%/block_codecs.c \
	%D%/block_codecs.h \
	%D%/codec.c \
	%D%/codec.h \
	%D%/pipeline.c \
	%D%/pipeline.h \
	%D%/unshuffle.h

libtuned_a_SOURCES += \
	%D%/unshuffle.c
