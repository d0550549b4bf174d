libslabcorr_a_SOURCES += \
	%D%/bandwidth.c \
	%D%/bandwidth.h \
	%D%/damage.c \
	%D%/damage.h \
	%D%/decoding.c \
	%D%/decoding.h \
	%D%/executor.c \
	%D%/executor.h \
	%D%/inventory.c \
	%D%/inventory.h \
	%D%/placement.c \
	%D%/placement.h \
	%D%/resident.c \
	%D%/run.c \
	%D%/run.h \
	%D%/schedule.c \
	%D%/schedule.h \
	%D%/stats.c \
	%D%/stats.h \
	%D%/steps.c \
	%D%/steps.h \
	%D%/team.c \
	%D%/team.h \
	%D%/worker.c \
	%D%/worker.h
