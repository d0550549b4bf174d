tests_suites_SOURCES += \
	%D%/test_arena.c \
	%D%/test_console.c \
	%D%/test_control_group.c \
	%D%/test_file.c \
	%D%/test_identity.c \
	%D%/test_journal.c \
	%D%/test_number_table.c \
	%D%/test_option.c \
	%D%/test_quantile.c \
	%D%/test_range_set.c \
	%D%/test_rotation_grid.c \
	%D%/test_sharing.c \
	%D%/test_size.c \
	%D%/test_text.c \
	%D%/test_thread_pool.c \
	%D%/test_to_json.c
