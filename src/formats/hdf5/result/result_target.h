/* The place where a result ends up. Whatever is there is complete at every moment. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_TARGET_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_TARGET_H

#include "formats/hdf5/result/result_file.h"

struct result_target {
    bool is_taken;
    char *identity; /* of the result that is there, to free; NULL if it is something else */
};

/* Refuses a place that cannot be written, or where the result would replace one of `inputs`. */
struct error *result_examine_target(const struct result_file *result,
                                    const struct name_list *inputs, struct result_target *target);

/* Refuses a result that is larger than the free space or the limit on files. */
struct error *result_check_room(const struct result_file *result);

/* Moves or copies the finished partial file into place, or the compressed one if
 * result_needs_compression. After an error the partial file is still there. */
struct error *result_commit(struct result_file *result, bool may_replace);

#endif
