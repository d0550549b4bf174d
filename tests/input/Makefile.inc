tests_suites_SOURCES += \
	%D%/encoders.c \
	%D%/encoders.h \
	%D%/examples.c \
	%D%/examples.h \
	%D%/forms.c \
	%D%/forms.h \
	%D%/reading.c \
	%D%/reading.h \
	%D%/test_along_time.c \
	%D%/test_arrays.c \
	%D%/test_detectors.c \
	%D%/test_files_in_use.c \
	%D%/test_flat_files.c \
	%D%/test_names.c \
	%D%/test_options.c \
	%D%/test_pictures.c \
	%D%/test_random_reads.c \
	%D%/test_refusals.c \
	%D%/test_storage.c \
	%D%/test_toy_format.c \
	%D%/test_virtual.c \
	%D%/test_zarr.c \
	%D%/user_files.c \
	%D%/user_files.h
