cuda_sources += \
	%D%/fit_cuda.cu

libcore_a_SOURCES += \
	%D%/fit.h \
	%D%/fit_field.h \
	%D%/fit_matrix.h \
	%D%/fit_modes.c \
	%D%/fit_modes.h \
	%D%/fit_nodes.h \
	%D%/fit_pixel.h \
	%D%/fit_round.h

libtuned_a_SOURCES += \
	%D%/fit_cpu.c
