libcore_a_SOURCES += \
	%D%/match.c \
	%D%/match.h \
	%D%/options.c \
	%D%/outputs.c \
	%D%/rotation_grid.c \
	%D%/rotations.c \
	%D%/rotations.h \
	%D%/search_batches.c \
	%D%/search_plan.c \
	%D%/template.c \
	%D%/weights.c
