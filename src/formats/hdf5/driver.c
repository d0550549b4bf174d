#include "formats/hdf5/driver.h"

#include "formats/hdf5/hdf5.h"

haddr_t driver_get_end_of_address(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return ((const struct driver_file *)file)->end_of_address;
}

herr_t driver_set_end_of_address(H5FD_t *file, H5FD_mem_t type, haddr_t address)
{
    (void)type;
    ((struct driver_file *)file)->end_of_address = address;
    return 0;
}

hid_t driver_access_list(hid_t *driver, const H5FD_class_t *driver_class, const void *settings)
{
    if (*driver <= 0)
        *driver = H5FDregister(driver_class);
    hid_t access_list = H5Pcreate(H5P_FILE_ACCESS);
    if (H5Pset_driver(access_list, *driver, settings) >= 0)
        return access_list;
    hdf5_close(access_list);
    return H5I_INVALID_HID;
}
