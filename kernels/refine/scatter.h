/* The uncertainty of a refined shift. Each pixel's residual pulls on the shift. The pull's variance
 * is the sum of its products with the pulls about it, whatever the noise's colour and however it
 * varies over the frame. A sample of tiles stands for the whole. */
#ifndef SLABCORR_KERNELS_REFINE_SCATTER_H
#define SLABCORR_KERNELS_REFINE_SCATTER_H

#include "common/cooperative.h"
#include "refine/refine_math.h"

enum { PADDED_IMAGE_TILE = 20 * 20, PADDED_VOLUME_TILE = 12 * 12 * 12, SCATTER_ARRAYS = 7 };

/* Of the sum of the squared pulls. The products about them are noisy, and may be negative. */
#define LEAST_SCATTER_SHARE 0.3

struct scatter_scratch {
    float *reference, *residual, *gradient[AXIS_COUNT], *spare[2];
};

/* `axes` is a constant, here and below. */
SHARED_INLINE struct shape padded_tile(int axes)
{
    int side = noise_tile_side(axes) + 2 * GRADIENT_REACH;
    struct shape tile = {{axes == 3 ? side : 1, side, side}};
    return tile;
}

/* By the taps `across`, but along the axis `chosen` by `along`. Only the result's inner part, which
 * had all of its taps, means anything. */
SHARED_INLINE void filter_tile(int axes, const float *from, const float *across, const float *along,
                               int chosen, float *spare, float *to)
{
    int count = (int)shape_volume(padded_tile(axes)), stride = 1;
    UNROLLED
    for (int pass = 0; pass < axes; pass++) {
        const float *taps = AXIS_X - pass == chosen ? along : across;
        float *out = (axes - pass) % 2 ? to : spare;
        cooperative_wait();
        SHARE_OUT(i, count - 4 * stride)
            out[i + 2 * stride] = taps[0] * from[i] + taps[1] * from[i + stride] +
                                  taps[2] * from[i + 2 * stride] + taps[3] * from[i + 3 * stride] +
                                  taps[4] * from[i + 4 * stride];
        SHARE_OUT(i, 2 * stride)
            out[i] = out[count - 1 - i] = 0;
        from = out;
        stride *= padded_tile(axes).size[AXIS_X];
    }
    cooperative_wait();
}

/* The reference's spline at a pixel of the overlap, and the frame's. Returns whether either leans
 * on a hole. */
SHARED_INLINE bool sample_both(int axes, struct shape shape, const struct refinement *own,
                               const float *frame, const float *reference, struct point at,
                               float *values)
{
    ptrdiff_t width = shape.size[AXIS_X], plane = width * shape.size[AXIS_Y];
    frame += shape_index(shape, at);
    reference += shape_index(shape, point_add(at, own->cell));
    values[0] = -own->reference_mean;
    values[1] = -own->frame_mean;
    const int spline_rows = (axes == 3 ? SPLINE_TAPS : 1) * SPLINE_TAPS,
              blur_rows = axes == 3 ? 9 : 3;
    UNROLLED
    for (int i = 0; i < spline_rows; i++) {
        const float *row = reference + (i % 4 - 1) * width + (axes == 3 ? (i / 4 - 1) * plane : 0);
        values[0] += (axes == 3 ? own->weights[AXIS_Z][i / 4] : 1) * own->weights[AXIS_Y][i % 4] *
                     spline_dot(own->weights[AXIS_X], row[-1], row[0], row[1], row[2]);
    }
    UNROLLED
    for (int i = 0; i < blur_rows; i++) {
        const float *row = frame + (i % 3 - 1) * width + (axes == 3 ? (i / 3 - 1) * plane : 0);
        values[1] += (axes == 3 ? spline_blur(i / 3 != 1, i / 3 == 1, 0) : 1) *
                     spline_blur(i % 3 != 1, i % 3 == 1, 0) * spline_blur(row[-1], row[0], row[1]);
    }
    return is_hole(*frame) || is_hole(reference[0]) || is_hole(reference[1]) ||
           is_hole(reference[width]) || is_hole(reference[width + 1]);
}

/* The residual has the weights, and is 0 in the padding. */
SHARED_INLINE void load_tile(int axes, const struct registration_problem *problem,
                             const struct registration *call, size_t frame,
                             const struct refinement *own, struct point corner,
                             const struct scatter_scratch *scratch)
{
    size_t pixels = shape_volume(problem->shape);
    int stride = noise_tile_stride(problem);
    SHARE_OUT(i, (int)shape_volume(padded_tile(axes))) {
        struct point at = shape_point(padded_tile(axes), (size_t)i);
        float weight = 1, values[2];
        UNROLLED
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
            int inner = at.at[axis] - GRADIENT_REACH;
            int place = corner.at[axis] + inner * stride - own->cell.at[axis];
            bool is_inner = inner >= 0 && inner < noise_tile_side(axes);
            weight *= is_inner ? float_max(refine_taper(own, axis, place), 0) : 0;
            at.at[axis] = int_clamp(place, own->first.at[axis], own->last.at[axis]);
        }
        if (sample_both(axes, problem->shape, own, call->frames + frame * pixels,
                        call->references + frame * call->reference_step * pixels, at, values))
            weight = 0;
        scratch->reference[i] = values[0];
        scratch->residual[i] = weight * weight * (values[1] - own->gain * values[0] - own->offset);
    }
}

/* One tile's part of each component's variance. The frame must be good. `arrays` is room for
 * SCATTER_ARRAYS padded tiles. */
SHARED_INLINE void scatter_of_tile(int axes, const struct registration_problem *problem,
                                   const struct registration *call, size_t frame,
                                   const struct refinement *own, const struct noise_tile *tile,
                                   float *arrays, float *variances)
{
    const ptrdiff_t size = axes == 3 ? PADDED_VOLUME_TILE : PADDED_IMAGE_TILE;
    const struct scatter_scratch places = {
        arrays,
        arrays + size,
        {arrays + 2 * size, arrays + 3 * size, arrays + 4 * size},
        {arrays + 5 * size, arrays + 6 * size}};
    const struct scatter_scratch *scratch = &places;
    load_tile(axes, problem, call, frame, own, tile->corner, scratch);
    /* Where samples are pixels apart, the blur has left the smooth gradient nothing to smooth. */
    float stride = (float)noise_tile_stride(problem), side = (float)noise_tile_side(axes);
    float rim = stride > 1 ? 0 : 0.0625F;
    float far = stride > 1 ? -1 / (12 * stride) : 0.125F, near = stride > 1 ? -8 * far : 0.25F;
    const float across[] = {rim, 4 * rim, 1 - 10 * rim, 4 * rim, rim};
    const float along[] = {-far, -near, 0, near, far};
    /* They make up for the pairs of pixels that the tile's edges part. */
    const float about[] = {side / (side - 2), side / (side - 1), 1, side / (side - 1),
                           side / (side - 2)};
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
        filter_tile(axes, scratch->reference, across, along, axis, scratch->spare[0],
                    scratch->gradient[axis]);
    int count = (int)shape_volume(padded_tile(axes));
    float *pulls = scratch->reference,
          area = axes == 3 ? stride * stride * stride : stride * stride;
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        const float *yields = own->compliance[axis];
        SHARE_OUT(i, count)
            pulls[i] = scratch->residual[i] *
                       ((axes == 3 ? yields[AXIS_Z] * scratch->gradient[AXIS_Z][i] : 0) +
                        yields[AXIS_Y] * scratch->gradient[AXIS_Y][i] +
                        yields[AXIS_X] * scratch->gradient[AXIS_X][i]);
        filter_tile(axes, pulls, about, about, axis, scratch->spare[0], scratch->spare[1]);
        float squares = 0, products = 0;
        SHARE_OUT(i, count) {
            squares += pulls[i] * pulls[i];
            products += pulls[i] * scratch->spare[1][i];
        }
        double variance =
            fmax(cooperative_sum(products), LEAST_SCATTER_SHARE * cooperative_sum(squares));
        if (COOPERATIVE_RANK == 0)
            variances[axis] = (float)(variance * area * area * tile->weight);
    }
}

/* `variances` has those of the frame's tiles, unless the frame is flagged or there are none. */
SHARED_INLINE void scatter_publish(const struct registration_problem *problem,
                                   struct frame_shift frame_shift, const float *variances,
                                   int tile_count, size_t frame,
                                   const struct registration_outputs *outputs)
{
    for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++) {
        float variance = 0;
        for (int tile = 0; !frame_shift.status && tile < tile_count; tile++)
            variance += variances[tile * AXIS_COUNT + axis];
        frame_shift.uncertainty[axis] = float_max(sqrtf(variance), LEAST_UNCERTAINTY);
    }
    registration_publish(problem, &frame_shift, frame, outputs);
}

#endif
