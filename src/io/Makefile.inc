libslabcorr_a_SOURCES += \
	%D%/chunk_map.c \
	%D%/chunk_map.h \
	%D%/encoded_read.c \
	%D%/encoded_read.h \
	%D%/file_map.c \
	%D%/file_map.h \
	%D%/file_state.c \
	%D%/file_state.h \
	%D%/frame_read.c \
	%D%/frame_read.h \
	%D%/identity_compare.c \
	%D%/identity_compare.h \
	%D%/image_file.c \
	%D%/image_file.h \
	%D%/input_log.c \
	%D%/input_log.h \
	%D%/journal.c \
	%D%/journal.h \
	%D%/locator.c \
	%D%/locator.h \
	%D%/mapped_piece.c \
	%D%/mapped_piece.h \
	%D%/mask_file.c \
	%D%/mask_file.h \
	%D%/memory_array.h \
	%D%/nexus_place.h \
	%D%/piece.c \
	%D%/piece.h \
	%D%/reader.c \
	%D%/reader.h \
	%D%/sink.c \
	%D%/sink.h \
	%D%/source.c \
	%D%/source.h \
	%D%/stack.c \
	%D%/stack.h \
	%D%/staging.c \
	%D%/staging.h \
	%D%/strided_copy.h \
	%D%/unfilled.c \
	%D%/unfilled.h \
	%D%/valid_pixels.c \
	%D%/valid_pixels.h \
	%D%/validity.c \
	%D%/validity.h

libtuned_a_SOURCES += \
	%D%/strided_copy.c
