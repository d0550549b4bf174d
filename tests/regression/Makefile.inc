tests_suites_SOURCES += \
	%D%/alignment.c \
	%D%/alignment.h \
	%D%/background.c \
	%D%/background.h \
	%D%/fields.c \
	%D%/fields.h \
	%D%/splitting.c \
	%D%/splitting.h \
	%D%/test_align.c \
	%D%/test_align_images.c \
	%D%/test_align_runs.c \
	%D%/test_command_line.c \
	%D%/test_compress.c \
	%D%/test_config.c \
	%D%/test_correlogram.c \
	%D%/test_demo.c \
	%D%/test_devices.c \
	%D%/test_disk_faults.c \
	%D%/test_empty_frames.c \
	%D%/test_export.c \
	%D%/test_export_images.c \
	%D%/test_fake_gpus.c \
	%D%/test_flow.c \
	%D%/test_flow_derived.c \
	%D%/test_flow_dic.c \
	%D%/test_flow_runs.c \
	%D%/test_flow_search.c \
	%D%/test_flow_stacks.c \
	%D%/test_flow_trust.c \
	%D%/test_gpu_decoding.c \
	%D%/test_import.c \
	%D%/test_import_axes.c \
	%D%/test_installed.c \
	%D%/test_launchers.c \
	%D%/test_limits.c \
	%D%/test_long_runs.c \
	%D%/test_many_inputs.c \
	%D%/test_mask_stacks.c \
	%D%/test_match.c \
	%D%/test_output.c \
	%D%/test_plot.c \
	%D%/test_released.c \
	%D%/test_reports.c \
	%D%/test_resume.c

EXTRA_DIST += %D%/released/0.1.0.tar.gz %D%/released/make.py
