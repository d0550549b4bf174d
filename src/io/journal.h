/* The record of what a partial result holds. It lies past the end of the HDF5 data, where the
 * library never looks, and is cut off once the result has its final name.
 *
 * Two slots are written in turn, each with a checksum, so one is whole wherever a write is cut
 * short. docs/formats.md gives the layout. */
#ifndef SLABCORR_IO_JOURNAL_H
#define SLABCORR_IO_JOURNAL_H

#include "base/range_set.h"

struct journal_shape {
    size_t task_count, sum_count, carried_bytes;
};

struct checkpoint {
    int pass;
    bool may_replace;      /* the run had leave to overwrite */
    struct range_set done; /* in this pass */
    int64_t *sums;         /* over those tasks */
    void *carried;         /* from the passes before */
};

struct journal {
    int descriptor;
    struct journal_shape shape;
    uint64_t start, run_capacity, sequence;
};

size_t journal_bytes(struct journal_shape shape);

/* Adds an empty journal to the end of a file. */
struct error *journal_create(struct journal *journal, int descriptor, struct journal_shape shape);

/* Sets `found` if the file has a journal with a whole slot, and takes its shape from the file. */
struct error *journal_find(struct journal *journal, int descriptor, bool *found);

/* After journal_find. The checkpoint's arrays are the caller's, and have the given shape. */
struct error *journal_read(struct journal *journal, struct journal_shape shape,
                           struct checkpoint *checkpoint);

/* All that the checkpoint calls done must be on the disk already. */
struct error *journal_write(struct journal *journal, const struct checkpoint *checkpoint);

#endif
