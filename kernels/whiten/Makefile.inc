libcore_a_SOURCES += \
	%D%/whiten.c \
	%D%/whiten.h \
	%D%/whiten_math.h
