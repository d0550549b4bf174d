libcore_a_SOURCES += \
	%D%/memory_sink.c \
	%D%/memory_sink.h \
	%D%/memory_source.c
