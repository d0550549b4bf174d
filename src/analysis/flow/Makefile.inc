libcore_a_SOURCES += \
	%D%/batches.c \
	%D%/fields.c \
	%D%/fitting.c \
	%D%/flow.c \
	%D%/flow.h \
	%D%/grids.c \
	%D%/levels.c \
	%D%/options.c \
	%D%/origin.c \
	%D%/outputs.c \
	%D%/passes.c \
	%D%/references.c \
	%D%/scale.c \
	%D%/statistics.c \
	%D%/tracking.c \
	%D%/windows.c \
	%D%/worker.c \
	%D%/worker.h
