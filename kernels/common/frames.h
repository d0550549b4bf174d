/* The frames that a stage reads. */
#ifndef SLABCORR_KERNELS_FRAMES_H
#define SLABCORR_KERNELS_FRAMES_H

#include "base/pixel.h"
#include "base/shape.h"

struct frame_format {
    int axis_count; /* 2 or 3 */
    struct shape shape;
    enum pixel_type type; /* a working type */
    const uint8_t *mask;  /* nonzero pixels are ignored; may be NULL */
};

/* The channels of colour frames, which only the quantise stage reads. */
struct channel_layout {
    int count;
    bool is_interleaved; /* or else each is a plane */
};

/* NaN for a pixel that takes no part: outside the frame, masked or not finite. */
SHARED_INLINE double frame_pixel(const struct frame_format *format, const void *frames,
                                 size_t frame, struct point point)
{
    if (!shape_contains(format->shape, point))
        return NAN;
    size_t index = shape_index(format->shape, point);
    if (format->mask && format->mask[index])
        return NAN;
    double value = pixel_load(frames, format->type, frame * shape_volume(format->shape) + index);
    return isfinite(value) ? value : NAN;
}

/* Of `length` pixels along x from a start, those from `begin` to `end` are in the frame. */
struct row_span {
    int begin, end;
    size_t index; /* of the first of them, in the frame */
};

SHARED_INLINE struct row_span row_span_of(struct shape frame, struct point start, int length)
{
    int left = start.at[AXIS_X];
    struct row_span span = {int_max(0, -left), int_min(length, frame.size[AXIS_X] - left), 0};
    start.at[AXIS_X] += span.begin;
    if (span.begin < span.end && shape_contains(frame, start))
        span.index = shape_index(frame, start);
    else
        span.begin = span.end = 0;
    return span;
}

/* frame_pixel along a row, with the work that its pixels share done once. */
struct pixel_row {
    const void *frames;
    const uint8_t *mask;
    size_t first, first_in_mask; /* of x = 0, which may lie outside */
    int begin, end;
};

SHARED_INLINE struct pixel_row pixel_row_at(const struct frame_format *format, const void *frames,
                                            size_t frame, struct point start, int length)
{
    struct row_span span = row_span_of(format->shape, start, length);
    size_t index = span.index - (size_t)span.begin;
    struct pixel_row row = {frames, format->mask, frame * shape_volume(format->shape) + index,
                            index,  span.begin,   span.end};
    return row;
}

/* Whether the mask and the frame's edge leave it. */
SHARED_INLINE bool row_has_pixel(const struct pixel_row *row, int x)
{
    return x >= row->begin && x < row->end &&
           !(row->mask && row->mask[row->first_in_mask + (size_t)x]);
}

SHARED_INLINE double row_pixel(const struct pixel_row *row, enum pixel_type type, int x)
{
    if (!row_has_pixel(row, x))
        return NAN;
    double value = pixel_load(row->frames, type, row->first + (size_t)x);
    return type < PIXEL_F16 || fabs(value) < INFINITY ? value : NAN;
}

/* Of a working type of integers, where the row has a pixel. */
SHARED_INLINE int row_integer(const struct pixel_row *row, enum pixel_type type, int x)
{
    size_t index = row->first + (size_t)x;
    return type == PIXEL_U8 ? ((const uint8_t *)row->frames)[index]
                            : ((const uint16_t *)row->frames)[index];
}

BEGIN_C_DECLARATIONS

/* frame_pixel for `length` pixels along x from `start`, vectorised. */
void frame_load_row(const struct frame_format *format, const void *frames, size_t frame,
                    struct point start, int length, double *row);

END_C_DECLARATIONS

#endif
