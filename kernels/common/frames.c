#include "common/frames.h"

#include "base/simd.h"

SHARED_INLINE void load_run(const void *frames, enum pixel_type type, size_t first, int length,
                            double *row)
{
#pragma omp simd
    for (int x = 0; x < length; x++) {
        double value = pixel_load(frames, type, first + (size_t)x);
        row[x] = fabs(value) < INFINITY ? value : NAN;
    }
}

SIMD_CLONES void frame_load_row(const struct frame_format *format, const void *frames, size_t frame,
                                struct point start, int length, double *row)
{
    int left = start.at[AXIS_X];
    int begin = int_max(0, -left);
    int end = int_min(length, format->shape.size[AXIS_X] - left);
    start.at[AXIS_X] += begin;
    if (begin >= end || !shape_contains(format->shape, start))
        begin = end = 0;
    for (int x = 0; x < begin; x++)
        row[x] = NAN;
    for (int x = end; x < length; x++)
        row[x] = NAN;
    if (begin == end)
        return;

    size_t index = shape_index(format->shape, start);
    size_t first = frame * shape_volume(format->shape) + index;
    double *run = row + begin;
    int run_length = end - begin;
    WITH_WORKING_TYPE(format->type, type, load_run(frames, type, first, run_length, run));
    if (format->mask) {
        const uint8_t *mask = format->mask + index;
#pragma omp simd
        for (int x = 0; x < run_length; x++)
            run[x] = mask[x] ? NAN : run[x];
    }
}
