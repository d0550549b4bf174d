#include "common/frames.h"

#include "base/simd.h"

enum { ROWS_AHEAD = 8 };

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
    struct row_span span = row_span_of(format->shape, start, length);
    for (int x = 0; x < span.begin; x++)
        row[x] = NAN;
    for (int x = span.end; x < length; x++)
        row[x] = NAN;
    size_t first = frame * shape_volume(format->shape) + span.index;
    double *run = row + span.begin;
    int run_length = span.end - span.begin;
    /* A tile's rows are too far apart for the processor to foresee. */
    size_t size = pixel_size(format->type), width = (size_t)format->shape.size[AXIS_X];
    if ((size_t)run_length < width)
        simd_prefetch(frames, (first + ROWS_AHEAD * width) * size, (size_t)run_length * size);
    WITH_WORKING_TYPE(format->type, type, load_run(frames, type, first, run_length, run));
    if (format->mask) {
        const uint8_t *mask = format->mask + span.index;
#pragma omp simd
        for (int x = 0; x < run_length; x++)
            run[x] = mask[x] ? NAN : run[x];
    }
}
