libcore_a_SOURCES += \
	%D%/amplitude.c \
	%D%/amplitude.h \
	%D%/amplitude_math.h
