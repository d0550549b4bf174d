libcore_a_SOURCES += \
	%D%/analysis_input.c \
	%D%/analysis_input.h \
	%D%/detector.c \
	%D%/detector.h \
	%D%/device_choice.c \
	%D%/device_choice.h \
	%D%/gpu_census.c \
	%D%/gpu_census.h \
	%D%/pass.c \
	%D%/pass.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/sizing.c \
	%D%/sizing.h
