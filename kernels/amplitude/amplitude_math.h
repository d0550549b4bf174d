#ifndef SLABCORR_KERNELS_AMPLITUDE_MATH_H
#define SLABCORR_KERNELS_AMPLITUDE_MATH_H

#include "amplitude/amplitude.h"
#include "base/simd.h"
#include "common/rows.h"

struct __attribute__((aligned(16))) pattern_pixel {
    double value;  /* of the unit template */
    size_t offset; /* in the frame, from the window's corner */
};

/* A thread has so many loads under way. */
enum { PATTERN_RUN = 5 };

struct amplitude_call {
    struct amplitude_arguments arguments;
    struct frame_format format;
    struct point padding;
    struct shape map, window;
    const struct pattern_pixel *pattern; /* and a last one of 0, which fills a run */
    double pattern_norm;
    size_t per_frame;
};

/* All the cooperating threads share a large window, and the lanes of a row a small one. */
SHARED_INLINE bool is_large_window(struct shape window)
{
    return shape_volume(window) > 2 * PATTERN_RUN * COOPERATING_THREADS;
}

SHARED_INLINE double window_total(double value, bool is_large)
{
    return is_large ? cooperative_sum(value) : row_sum(value);
}

SHARED_INLINE double gain_beside_gaps(const struct amplitude_call *call, size_t frame,
                                      struct point corner, bool is_large)
{
    int size = (int)shape_volume(call->window);
    int stride = sharing_threads(is_large, COOPERATIVE_LANES);
    double count = 0, pixels = 0, pattern = 0, squares = 0, products = 0;
    for (int i = COOPERATIVE_RANK % stride; i < size; i += stride) {
        double pixel = frame_pixel(&call->format, call->arguments.frames, frame,
                                   point_add(corner, shape_point(call->window, (size_t)i)));
        double value = call->pattern[i].value;
        if (isnan(pixel))
            continue;
        count++;
        pixels += pixel;
        pattern += value;
        squares += value * value;
        products += pixel * value;
    }
    pattern = window_total(pattern, is_large);
    double mean = pattern / window_total(count, is_large);
    return (window_total(products, is_large) - mean * window_total(pixels, is_large)) /
           (window_total(squares, is_large) - mean * pattern);
}

/* Not finite if a pixel is missing. */
SHARED_INLINE double whole_gain(const struct amplitude_call *call, size_t frame,
                                struct point corner, bool is_large, enum pixel_type type)
{
    const struct frame_format *format = &call->format;
    int size = (int)shape_volume(call->window);
    int stride = sharing_threads(is_large, COOPERATIVE_LANES);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (corner.at[axis] < 0 ||
            corner.at[axis] + call->window.size[axis] > format->shape.size[axis])
            return NAN;
    size_t first = shape_index(format->shape, corner);
    size_t in_frames = frame * shape_volume(format->shape) + first;
    double pivot = pixel_load(call->arguments.frames, type, in_frames), products = 0;
    bool is_masked = false;
    for (int i = COOPERATIVE_RANK % stride; i < size; i += PATTERN_RUN * stride) {
        double values[PATTERN_RUN], pixels[PATTERN_RUN];
        UNROLLED
        for (int k = 0; k < PATTERN_RUN; k++) {
            struct pattern_pixel own = call->pattern[int_min(i + k * stride, size)];
            values[k] = own.value;
            pixels[k] = pixel_load(call->arguments.frames, type, in_frames + own.offset);
        }
        UNROLLED
        for (int k = 0; k < PATTERN_RUN; k++)
            products += (pixels[k] - pivot) * values[k];
    }
    for (int i = COOPERATIVE_RANK % stride; format->mask && i < size; i += stride)
        is_masked |= format->mask[first + call->pattern[i].offset] != 0;
    return window_total(is_masked ? NAN : products, is_large);
}

SHARED_INLINE void measure_slot(const struct amplitude_call *call, size_t slot, bool is_large)
{
    uint32_t place = call->arguments.places[slot];
    double gain = NAN;
    if (place != NO_PLACE) {
        size_t frame = slot / call->per_frame;
        struct point corner = point_subtract(shape_point(call->map, place), call->padding);
        WITH_WORKING_TYPE(call->format.type, type,
                          gain = whole_gain(call, frame, corner, is_large, type));
        if (!isfinite(gain))
            gain = gain_beside_gaps(call, frame, corner, is_large);
    }
    if (COOPERATIVE_RANK % sharing_threads(is_large, COOPERATIVE_LANES) == 0)
        call->arguments.amplitudes[slot] = (float)(gain / call->pattern_norm);
}

SHARED_INLINE void measure_amplitude(const struct amplitude_call *call, size_t index)
{
    if (is_large_window(call->window)) {
        measure_slot(call, index, true);
        return;
    }
    size_t first = index * ROWS_SIDE_BY_SIDE, slots = call->arguments.frame_count * call->per_frame;
    SHARE_ROWS(row, 0, (int)size_min(ROWS_SIDE_BY_SIDE, slots - first))
        measure_slot(call, first + (size_t)row, false);
}

#endif
