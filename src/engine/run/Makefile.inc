libslabcorr_a_SOURCES += \
	%D%/bandwidth.c \
	%D%/bandwidth.h \
	%D%/damage.c \
	%D%/damage.h \
	%D%/inventory.c \
	%D%/inventory.h \
	%D%/placement.c \
	%D%/placement.h \
	%D%/resident.c \
	%D%/run.c \
	%D%/run.h \
	%D%/schedule.c \
	%D%/schedule.h \
	%D%/station.c \
	%D%/station.h \
	%D%/steps.c \
	%D%/steps.h \
	%D%/tally.c \
	%D%/tally.h \
	%D%/team.c \
	%D%/team.h \
	%D%/unpacking.c \
	%D%/unpacking.h \
	%D%/worker.c \
	%D%/worker.h
