libslabcorr_a_SOURCES += \
	%D%/array_writer.c \
	%D%/array_writer.h \
	%D%/chunk_compressor.c \
	%D%/chunk_compressor.h \
	%D%/chunk_encoder.c \
	%D%/chunk_encoder.h \
	%D%/chunk_grid.c \
	%D%/chunk_grid.h \
	%D%/result_compress.c \
	%D%/result_compress.h \
	%D%/result_file.c \
	%D%/result_file.h \
	%D%/result_layout.c \
	%D%/result_layout.h \
	%D%/result_reader.c \
	%D%/result_reader.h \
	%D%/result_reopen.c \
	%D%/result_reopen.h \
	%D%/result_target.c \
	%D%/result_target.h \
	%D%/result_values.c \
	%D%/result_values.h \
	%D%/stack_writer.c \
	%D%/stack_writer.h
