libslabcorr_a_SOURCES += \
	%D%/edit_locks.c \
	%D%/edit_locks.h \
	%D%/file_edit.c \
	%D%/file_edit.h \
	%D%/holding_driver.c \
	%D%/holding_driver.h \
	%D%/patch.c \
	%D%/patch.h \
	%D%/result_guest.c \
	%D%/result_guest.h \
	%D%/sheltered_call.c \
	%D%/sheltered_call.h \
	%D%/undo_record.c \
	%D%/undo_record.h
