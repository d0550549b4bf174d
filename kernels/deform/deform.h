/* Resamples a region of each pair's images along a field, so that what is left between them is
 * small and uniform. The output is floats in clean units, NaN where a pixel takes no part: for each
 * pair, the region of its first image and then that of its second. */
#ifndef SLABCORR_KERNELS_DEFORM_H
#define SLABCORR_KERNELS_DEFORM_H

#include "common/pair_gate.h"
#include "common/pair_source.h"
#include "common/vectors.h"

BEGIN_C_DECLARATIONS

/* The problem is the frames' frame_format. */
struct deform_arguments {
    struct pair_source source;
    struct box region; /* it may reach outside the frame */
    int image_count;   /* 1 for the first images alone */
    bool only_copies;  /* the pixels as they are, without sampling's blur */
    struct field field;
    float shares[2]; /* of the displacement, at which each image is sampled */
    size_t pair_count;
    struct pair_gate gate;
    struct field measured;  /* with vectors, it spares the windows that have converged */
    const uint8_t *outline; /* a mask of the output, not of what is sampled; may be NULL */
    float *images;
};

static inline struct error *deform_run(struct open_stage stage, size_t stream,
                                       const struct deform_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

SHARED_INLINE bool is_outside_outline(const struct deform_arguments *own, struct point at)
{
    struct shape frame = own->source.levels.frame.shape;
    return own->outline && (!shape_contains(frame, at) || own->outline[shape_index(frame, at)]);
}

/* For threads that share out the windows over a box: whether any of this one's needs pixels. */
SHARED_INLINE bool needs_pixels(const struct deform_arguments *own, size_t pair, struct box box,
                                size_t thread, size_t threads)
{
    const struct field *measured = &own->measured;
    if (!measured->vectors)
        return true;
    struct box nodes = nodes_over(&measured->grid, box);
    for (size_t i = thread; i < shape_volume(nodes.shape); i += threads)
        if (!has_converged(measured->vectors + pair * measured->stride,
                           shape_index(measured->grid.nodes,
                                       point_add(nodes.corner, shape_point(nodes.shape, i)))))
            return true;
    return false;
}

void deform_reference(const struct deform_arguments *own);

END_C_DECLARATIONS

#endif
