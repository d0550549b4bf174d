libcore_a_SOURCES += \
	%D%/zarr_array.c \
	%D%/zarr_array.h \
	%D%/zarr_axes.c \
	%D%/zarr_axes.h \
	%D%/zarr_source.c \
	%D%/zarr_store.c \
	%D%/zarr_store.h
