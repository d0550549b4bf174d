/* Finds each pair's hot pixels: those that are far above all of their neighbours in both images,
 * and sharper than any particle in at least one. For images, not volumes. */
#ifndef SLABCORR_KERNELS_HOT_H
#define SLABCORR_KERNELS_HOT_H

#include "common/pair_gate.h"
#include "common/pair_source.h"

BEGIN_C_DECLARATIONS

/* In clean units, in which a frame's brighter features are 1 or 2 high. */
#define LEAST_HOT_EXCESS 3.0F

/* Times the range of its neighbours. A particle that is 1.4 pixels wide at half its height stands
 * out by as much. */
#define HOT_SHARPNESS 3.2F

/* The problem is the frames' frame_format. */
struct hot_arguments {
    struct pair_source source; /* with no hot pixels of its own */
    size_t pair_count;
    uint32_t *marks; /* as pair_source has them */
    int32_t *found;  /* for each pair, 1 if it has any and otherwise 0 */
};

static inline struct error *hot_run(struct open_stage stage, size_t stream,
                                    const struct hot_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

SHARED_INLINE bool is_hot(const struct pair_source *source, size_t pair, struct point at)
{
    enum pixel_type type = source->levels.frame.type;
    bool is_sharp = false;
    for (int image = 0; image < 2; image++) {
        float highest = -INFINITY, lowest = INFINITY;
        int count = 0;
        for (int i = 0; i < neighbour_steps(2); i++) {
            float value =
                pair_pixel(source, type, image, pair, point_add(at, neighbour_step(2, i)));
            if (2 * i + 1 == neighbour_steps(2) || isnan(value))
                continue;
            highest = float_max(value, highest);
            lowest = float_min(value, lowest);
            count++;
        }
        float excess = pair_pixel(source, type, image, pair, at) - highest;
        if (count < 3 || !(excess > LEAST_HOT_EXCESS))
            return false;
        is_sharp |= excess > HOT_SHARPNESS * (highest - lowest);
    }
    return is_sharp;
}

SHARED_INLINE void set_hot_mark(uint32_t *marks, size_t index, uint32_t mark)
{
    uint32_t *word = marks + index / HOT_WORD_PIXELS, bits = mark << index % HOT_WORD_PIXELS * 2;
#ifdef __CUDA_ARCH__
    atomicOr(word, bits);
#else
    __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
#endif
}

/* For a pixel that the first image alone does not rule out. */
SHARED_INLINE void mark_if_hot(const struct hot_arguments *own, size_t pair, size_t index)
{
    struct shape frame = own->source.levels.frame.shape;
    struct point at = shape_point(frame, index);
    if (!is_hot(&own->source, pair, at))
        return;
    uint32_t *marks = own->marks + pair * hot_words(frame);
    set_hot_mark(marks, index, HOT_PIXEL);
    for (int i = 0; i < SAMPLE_TAPS * SAMPLE_TAPS; i++) {
        struct point corner = point_subtract(at, point_make(0, i / SAMPLE_TAPS, i % SAMPLE_TAPS));
        if (shape_contains(frame, corner))
            set_hot_mark(marks, shape_index(frame, corner), HOT_TAPS);
    }
    mark_pair(own->found, pair, 1);
}

END_C_DECLARATIONS

#endif
