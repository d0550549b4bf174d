libslabcorr_a_SOURCES += \
	%D%/bandwidth.c \
	%D%/bandwidth.h \
	%D%/checkpoint.c \
	%D%/checkpoint.h \
	%D%/damage.c \
	%D%/damage.h \
	%D%/detector.c \
	%D%/detector.h \
	%D%/engine.c \
	%D%/identity.c \
	%D%/identity.h \
	%D%/interrupt.c \
	%D%/interrupt.h \
	%D%/inventory.c \
	%D%/inventory.h \
	%D%/job.h \
	%D%/messaging.h \
	%D%/neighbours.c \
	%D%/neighbours.h \
	%D%/placement.c \
	%D%/placement.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/ranks.c \
	%D%/ranks.h \
	%D%/recovery.c \
	%D%/recovery.h \
	%D%/resident.c \
	%D%/roster.c \
	%D%/roster.h \
	%D%/run.c \
	%D%/run.h \
	%D%/schedule.c \
	%D%/schedule.h \
	%D%/sizing.c \
	%D%/sizing.h \
	%D%/station.c \
	%D%/station.h \
	%D%/steps.c \
	%D%/steps.h \
	%D%/steward.c \
	%D%/steward.h \
	%D%/supply.c \
	%D%/supply.h \
	%D%/tally.c \
	%D%/tally.h \
	%D%/team.c \
	%D%/team.h \
	%D%/unpacking.c \
	%D%/unpacking.h \
	%D%/worker.c \
	%D%/worker.h

if HAVE_MPI
libslabcorr_a_SOURCES += %D%/messaging_mpi.c
else
libslabcorr_a_SOURCES += %D%/messaging_absent.c
endif
