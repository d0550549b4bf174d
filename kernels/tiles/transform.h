/* Transforms and correlations of whole tiles, a pass of lines for each axis. */
#ifndef SLABCORR_KERNELS_TRANSFORM_H
#define SLABCORR_KERNELS_TRANSFORM_H

#include "tiles/lines.h"
#include "tiles/tiling.h"

BEGIN_C_DECLARATIONS

/* Complex floats or doubles, one field after another. */
struct fields {
    void *base;
    struct shape storage;
};

SHARED_INLINE struct complex_double field_load(const void *base, bool is_double, size_t index)
{
    if (is_double)
        return ((const struct complex_double *)base)[index];
    struct complex_float value = ((const struct complex_float *)base)[index];
    return complex_make(value.re, value.im);
}

SHARED_INLINE void field_store(void *base, bool is_double, size_t index, double re, double im)
{
    struct complex_float value = {(float)re, (float)im};
    if (is_double)
        ((struct complex_double *)base)[index] = complex_make(re, im);
    else
        ((struct complex_float *)base)[index] = value;
}

SHARED_INLINE size_t field_index(struct fields fields, size_t field, struct point point)
{
    return field * shape_volume(fields.storage) + shape_index(fields.storage, point);
}

/* It starts zeroed, and must not move. */
struct transform {
    const struct backend *backend;
    struct shape shape;
    int slowest; /* of its axes */
    bool is_double;
    struct line_plan lines[AXIS_COUNT];
};

/* Close it after an error too. */
struct error *transform_open(struct transform *transform, struct shape shape, int axis_count,
                             bool is_double, const struct kernel_site *site);
void transform_close(struct transform *transform);

/* The storage of a field that has only `extent`'s share of the slowest axis. */
static inline struct shape transform_slab(const struct transform *transform, struct shape extent)
{
    struct shape slab = transform->shape;
    slab.size[transform->slowest] = extent.size[transform->slowest];
    return slab;
}

static inline size_t transform_bytes(const struct transform *transform, struct shape storage)
{
    return shape_volume(storage) *
           (transform->is_double ? sizeof(struct complex_double) : sizeof(struct complex_float));
}

/* In place. The fields hold `filled`, and the rest counts as 0. */
void transform_to_spectra(struct queue queue, const struct transform *transform,
                          struct fields fields, struct shape filled, size_t count);

/* Correlates fields with what some spectra are of, times the transform's volume. */
struct correlation {
    struct fields from; /* they hold `filled`, and are overwritten */
    struct shape filled;
    const void *spectra;
    size_t spectrum_count, group; /* each spectrum meets a group of fields */
    bool shares_from;             /* all of them the same */
    bool slides_fields;           /* over the spectra's images, and not those over the fields */
    struct fields to;             /* may be `from`, unless that is shared */
    struct shape kept;
    bool leaves_rows; /* for the caller to transform back */
};

void transform_correlate(struct queue queue, const struct transform *transform,
                         const struct correlation *call);

END_C_DECLARATIONS

#endif
