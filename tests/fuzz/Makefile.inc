# libFuzzer targets, which .ci/fuzz builds with clang.
fuzz_programs = \
	%D%/chunk \
	%D%/config \
	%D%/description \
	%D%/headers \
	%D%/identity \
	%D%/journal \
	%D%/locator \
	%D%/number_table \
	%D%/options \
	%D%/patch \
	%D%/system_files \
	%D%/twin_directory \
	%D%/zarr

EXTRA_PROGRAMS += $(fuzz_programs)
tests_fuzz_config_SOURCES = %D%/config.c %D%/repeat.c %D%/repeat.h
tests_fuzz_options_SOURCES = %D%/options.c %D%/repeat.c %D%/repeat.h
EXTRA_DIST += %D%/fuzz.h

# This flag brings libFuzzer's main, so it cannot be among the LDFLAGS that configure tries.
$(fuzz_programs): AM_LDFLAGS = -fsanitize=fuzzer
