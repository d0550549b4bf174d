tests_suites_SOURCES += \
	%D%/test_background.c \
	%D%/test_blank.c \
	%D%/test_clean.c \
	%D%/test_coarse.c \
	%D%/test_condition.c \
	%D%/test_correlate.c \
	%D%/test_count.c \
	%D%/test_decode.c \
	%D%/test_deform.c \
	%D%/test_equalise.c \
	%D%/test_field.c \
	%D%/test_filter.c \
	%D%/test_fit.c \
	%D%/test_hot.c \
	%D%/test_lines.c \
	%D%/test_move.c \
	%D%/test_peaks.c \
	%D%/test_phase.c \
	%D%/test_polish.c \
	%D%/test_quantise.c \
	%D%/test_refine.c \
	%D%/test_resample.c \
	%D%/test_score.c \
	%D%/test_search.c \
	%D%/test_subsets.c \
	%D%/test_subshift.c \
	%D%/test_texture.c
