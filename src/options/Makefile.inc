libcore_a_SOURCES += \
	%D%/choices.c \
	%D%/choices.h \
	%D%/command_line.c \
	%D%/command_line.h \
	%D%/config_apply.c \
	%D%/config_apply.h \
	%D%/config_parse.c \
	%D%/config_parse.h \
	%D%/config_write.c \
	%D%/config_write.h \
	%D%/help.c \
	%D%/help.h \
	%D%/option_set.c \
	%D%/option_set.h \
	%D%/request.c \
	%D%/request.h \
	%D%/run_options.c \
	%D%/run_options.h
