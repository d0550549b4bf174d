libcore_a_SOURCES += \
	%D%/messaging.h \
	%D%/neighbours.c \
	%D%/neighbours.h \
	%D%/ranks.c \
	%D%/ranks.h

if HAVE_MPI
libcore_a_SOURCES += %D%/messaging_mpi.c
else
libcore_a_SOURCES += %D%/messaging_absent.c
endif
