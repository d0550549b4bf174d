libprogram_a_SOURCES += \
	%D%/analyse.c \
	%D%/commands.c \
	%D%/commands.h \
	%D%/console.c \
	%D%/console.h \
	%D%/demo.c \
	%D%/devices.c \
	%D%/execute.c \
	%D%/execute.h \
	%D%/export.c \
	%D%/import.c \
	%D%/inspect.c \
	%D%/interrupt.c \
	%D%/interrupt.h \
	%D%/plot.c \
	%D%/report.c \
	%D%/report.h \
	%D%/resources.c \
	%D%/resources.h \
	%D%/temp_file.c \
	%D%/temp_file.h
