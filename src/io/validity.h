/* What a file says about which of its pixels are valid. All of these start zeroed. */
#ifndef SLABCORR_IO_VALIDITY_H
#define SLABCORR_IO_VALIDITY_H

#include "base/limits.h"
#include "base/list.h"

/* Of a detector, or of one of its channels. */
struct validity {
    struct name_list masks; /* their full names; any of the low 16 bits marks a bad pixel */
    bool has_least, has_most;
    double least, most; /* which are themselves valid */
};

/* Evenly spaced blocks of indices along each axis of an array. */
struct lattice {
    struct lattice_axis {
        size_t start, stride, count, block;
    } axes[LIMIT_DATASET_AXES];
};

struct source_validity {
    struct validity detector;
    bool marks_dead_pixels; /* with the type's largest value */
    bool is_raw;            /* the array is certainly the detector's, so its masks must fit */
    bool is_ambiguous;      /* several detectors have masks, and none is known to be the array's */

    int channel_axis;
    size_t channel_count; /* 0 if there is no such axis */
    struct validity *channels;

    /* The parts that hold pixels, if some may not. Elsewhere there is only a fill value. */
    size_t filled_count;
    struct lattice *filled;
};

static inline bool lattice_axis_has(const struct lattice_axis *axis, size_t index)
{
    if (index < axis->start)
        return false;
    size_t offset = index - axis->start;
    return axis->count == 1 || axis->stride == 0
               ? offset < axis->block
               : offset / axis->stride < axis->count && offset % axis->stride < axis->block;
}

static inline bool may_mark_pixels(const struct source_validity *validity)
{
    return validity->detector.masks.count || validity->channel_count || validity->filled_count;
}

void source_validity_release(struct source_validity *validity);

#endif
