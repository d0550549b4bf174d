/* A read-only HDF5 file driver that can note where a chunk lies instead of reading it.
 *
 * H5Dchunk_iter is missing before 1.10.10, H5Dget_chunk_info takes quadratic time, both are wrong
 * for one kind of chunk index, and whether they count the user block depends on the version. The
 * address that H5Dread_chunk asks its driver for has none of these faults. It is also found only
 * when needed, so no table of chunks is kept. All of this needs the library's lock. */
#ifndef SLABCORR_FORMATS_HDF5_INPUT_PROBE_DRIVER_H
#define SLABCORR_FORMATS_HDF5_INPUT_PROBE_DRIVER_H

#include <hdf5.h>

#include "io/source.h"

hid_t probe_driver_access_list(void);

/* The descriptor of the file that an object lies in, valid while it is open; -1 on failure. */
int probe_driver_descriptor(hid_t object);

/* Whether a file has ever failed to open because too many were open. HDF5 takes that for a missing
 * source of a virtual dataset, and gives the fill value. */
bool probe_driver_lacked_descriptors(void);

/* Sets the place's address, bytes and filter mask.
 * A chunk that was never written and a damaged index fail alike, but for the words of the message.
 * H5Dread tells them apart, so leave to it a chunk that is not found. */
void probe_chunk(hid_t dataset, const hsize_t *corner, struct chunk_place *place);

#endif
