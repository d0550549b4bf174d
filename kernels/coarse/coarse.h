/* Finds each frame's shift to within about half a pixel: the peak of the circular correlation of
 * the frame and its reference, both binned, tapered and band-passed. */
#ifndef SLABCORR_KERNELS_COARSE_H
#define SLABCORR_KERNELS_COARSE_H

#include "common/complex_math.h"
#include "common/peak_fit.h"
#include "common/registration.h"

BEGIN_C_DECLARATIONS

struct coarse_arguments {
    size_t frame_count;
    struct registration registration;
    bool keeps_reference; /* the shared one is that of this stream's last call with a shared one */

    /* The status is 0, FLAG_BLANK or FLAG_OUT_OF_RANGE. The score of a good one is its prominence:
     * the peak's height over the root mean square of the correlation. A lattice's is just the
     * height. */
    struct frame_shift *frame_shifts;
};

static inline struct error *coarse_run(struct open_stage stage, size_t stream,
                                       const struct coarse_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

struct error *coarse_reference(const struct registration_problem *problem,
                               const struct coarse_arguments *call);

struct coarse_layout {
    struct shape frame;
    struct shape bin;    /* 1 or 2 */
    struct shape binned; /* an odd last pixel is left out */
    struct shape field;  /* padded with zeros to a size that transforms quickly */
    bool is_periodic;
};

struct coarse_tables {
    struct coarse_layout layout;
    float *tapers;  /* the field's sides one after another: z, y, x. They are 0 in the padding */
    float *weights; /* of the half spectrum */
};

/* Release them after an error too. */
struct error *coarse_tables_make(const struct registration_problem *problem,
                                 struct coarse_tables *tables);
void coarse_tables_release(struct coarse_tables *tables);

SHARED_INLINE size_t coarse_taper_start(struct shape field, int axis)
{
    size_t start = 0;
    for (int before = 0; before < axis; before++)
        start += (size_t)field.size[before];
    return start;
}

/* A hole that is filled from nothing would stand out, so all holes count as the mean. */
SHARED_INLINE float coarse_deviation(float pixel, float mean)
{
    return zero_at_hole(pixel, pixel - mean);
}

/* The correlation peaks at the shift. */
SHARED_INLINE struct complex_float coarse_product(struct complex_float frame,
                                                  struct complex_float reference, float weight)
{
    frame.re *= weight;
    frame.im *= weight;
    struct complex_float product = {reference.re * frame.re + reference.im * frame.im,
                                    reference.im * frame.re - reference.re * frame.im};
    return product;
}

SHARED_INLINE int coarse_most_lag(const struct coarse_layout *layout, const float *reach, int axis)
{
    return (int)roundf(reach[axis] / (float)layout->bin.size[axis]);
}

SHARED_INLINE bool coarse_is_in_reach(const struct coarse_layout *layout, const float *reach,
                                      int axis, int index)
{
    int lag = circular_lag(index, layout->field.size[axis]);
    return int_max(lag, -lag) <= coarse_most_lag(layout, reach, axis);
}

/* As rank keys. */
struct coarse_peaks {
    unsigned long long in_reach, anywhere;
};

enum { COARSE_SAMPLES = 2048 };

/* The sum of the squares of every `stride`th of the samples, which lie all over the map. */
SHARED_INLINE double coarse_squares(const struct coarse_layout *layout, const float *map, int first,
                                    int stride)
{
    double squares = 0;
    for (int i = first; i < COARSE_SAMPLES; i += stride) {
        uint32_t share = (uint32_t)(i + 1) * 0x9E3779B9U;
        double value = map[share * shape_volume(layout->field) >> 32];
        squares += value * value;
    }
    return squares;
}

SHARED_INLINE struct frame_shift coarse_place(const struct coarse_layout *layout, const float *map,
                                              struct coarse_peaks peaks, double squares,
                                              bool is_blank)
{
    size_t best = rank_key_index(peaks.in_reach);
    struct frame_shift frame_shift = {
        {0, 0, 0}, NAN, is_blank ? (uint32_t)FLAG_BLANK : 0, {0}, {{0}}};
    /* Whatever is highest within reach would pass for the peak. A lattice's peaks are all alike. */
    if (!is_blank && map[rank_key_index(peaks.anywhere)] > 2 * fabsf(map[best]))
        frame_shift.status = FLAG_OUT_OF_RANGE;
    squares = layout->is_periodic ? (double)COARSE_SAMPLES : squares;
    if (!frame_shift.status)
        frame_shift.score =
            map[best] > 0 ? (float)(map[best] / sqrt(squares / COARSE_SAMPLES + 1e-300)) : 0;
    struct point peak = shape_point(layout->field, best);
    for (int axis = 0; !frame_shift.status && axis < AXIS_COUNT; axis++) {
        int side = layout->field.size[axis];
        struct point before = peak, after = peak;
        before.at[axis] = (peak.at[axis] + side - 1) % side;
        after.at[axis] = (peak.at[axis] + 1) % side;
        float offset = peak_offset(map[shape_index(layout->field, before)], map[best],
                                   map[shape_index(layout->field, after)]);
        frame_shift.shift[axis] =
            ((float)circular_lag(peak.at[axis], side) + offset) * (float)layout->bin.size[axis];
    }
    return frame_shift;
}

END_C_DECLARATIONS

#endif
