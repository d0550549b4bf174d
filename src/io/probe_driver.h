/* A read-only HDF5 file driver that can note where a chunk lies instead of reading it.
 *
 * H5Dchunk_iter is missing before 1.10.10, H5Dget_chunk_info takes quadratic time, both are wrong
 * for one kind of chunk index, and whether they count the user block depends on the version. The
 * address that H5Dread_chunk asks its driver for has none of these faults. It is also found only
 * when needed, so no table of chunks is kept. All of this needs the library's lock. */
#ifndef SLABCORR_IO_PROBE_DRIVER_H
#define SLABCORR_IO_PROBE_DRIVER_H

#include <hdf5.h>

#include "base/error.h"

struct chunk_place {
    uint64_t address;
    size_t bytes;         /* 0 for a chunk that was never written */
    uint32_t filter_mask; /* a bit for each filter that was skipped */
};

hid_t probe_driver_access_list(void);

/* The descriptor of the file that an object lies in, valid while it is open; -1 on failure. */
int probe_driver_descriptor(hid_t object);

struct error *probe_chunk(hid_t dataset, const hsize_t *corner, struct chunk_place *place);

#endif
