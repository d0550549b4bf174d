libcore_a_SOURCES += \
	%D%/analysis.c \
	%D%/analysis.h \
	%D%/pass_kind.h
