/* Makes a patch all or nothing. While it is applied, FILE.slabcorr-undo holds what it replaces. */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_UNDO_RECORD_H
#define SLABCORR_FORMATS_HDF5_INPLACE_UNDO_RECORD_H

#include "formats/hdf5/inplace/edit_locks.h"
#include "formats/hdf5/inplace/patch.h"

/* The caller has the turn and HDF5's lock, and has synced all that the patch leads to. After an
 * error, `is_untouched` says whether the file is surely without any of the patch. */
struct error *undo_record_apply(const char *path, int descriptor, struct patch *patch,
                                bool *is_untouched);

/* If a record was left beside the file, takes back a patch that is half applied, and removes the
 * record. Refuses if the two do not belong together. */
struct error *undo_record_repair(const char *path);
struct error *undo_record_repair_in_turn(const char *path, const struct turn *turn);

#endif
