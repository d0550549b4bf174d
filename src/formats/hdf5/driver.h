/* What the project's HDF5 file drivers share. All of this needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_DRIVER_H
#define SLABCORR_FORMATS_HDF5_DRIVER_H

#include <hdf5.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

/* The first member of each driver's own file. */
struct driver_file {
    H5FD_t public; /* the library's part, which must come first */
    haddr_t end_of_address;
};

haddr_t driver_get_end_of_address(const H5FD_t *file, H5FD_mem_t type);
herr_t driver_set_end_of_address(H5FD_t *file, H5FD_mem_t type, haddr_t address);

/* Registers the class once, keeping its identifier in `driver`, which starts as 0. */
hid_t driver_access_list(hid_t *driver, const H5FD_class_t *driver_class, const void *settings);

#endif
