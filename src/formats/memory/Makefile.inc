libslabcorr_a_SOURCES += \
	%D%/memory_source.c
