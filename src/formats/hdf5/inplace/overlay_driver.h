/* An HDF5 file driver that leaves a file as valid as it found it. Writes to space that the file
 * does not use go to the disk, and all others into a patch. All of this needs the library's lock.
 */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_OVERLAY_DRIVER_H
#define SLABCORR_FORMATS_HDF5_INPLACE_OVERLAY_DRIVER_H

#include <hdf5.h>

#include "formats/hdf5/inplace/patch.h"

struct overlay {
    int descriptor;
    uint64_t used_end;          /* of what the file used before the edit */
    H5F_sect_info_t *free_gaps; /* before that end, and at offsets from the file's first byte */
    size_t free_gap_count;

    struct patch patch;
    uint64_t size;            /* as the library sees it */
    uint64_t highest_address; /* that the library has laid claim to */
    int failure;              /* errno of the first write that failed; the library is not told */
};

/* Opens `overlay`, whatever name it is used with. */
hid_t overlay_driver_access_list(struct overlay *overlay);

#endif
