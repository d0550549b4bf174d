libcore_a_SOURCES += \
	%D%/edit_locks.c \
	%D%/edit_locks.h \
	%D%/file_edit.c \
	%D%/file_edit.h \
	%D%/inplace.c \
	%D%/inplace.h \
	%D%/overlay_driver.c \
	%D%/overlay_driver.h \
	%D%/patch.c \
	%D%/patch.h \
	%D%/sheltered_call.c \
	%D%/sheltered_call.h \
	%D%/undo_record.c \
	%D%/undo_record.h
