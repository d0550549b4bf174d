cuda_sources += \
	%D%/best_cuda.cu

libcore_a_SOURCES += \
	%D%/best.h \
	%D%/choose.c \
	%D%/choose_math.h \
	%D%/euler.h \
	%D%/fit_math.h \
	%D%/search.c \
	%D%/search.h \
	%D%/sums.c \
	%D%/sums.h \
	%D%/sums_math.h \
	%D%/turn.c \
	%D%/turn.h \
	%D%/turn_math.h \
	%D%/winners.c \
	%D%/winners_math.h

libtuned_a_SOURCES += \
	%D%/best_cpu.c

tests_libsupport_a_SOURCES += \
	%D%/search_reference.c
