#ifndef SLABCORR_KERNELS_WHITEN_MATH_H
#define SLABCORR_KERNELS_WHITEN_MATH_H

#include "base/simd.h"
#include "common/rows.h"
#include "tiles/levels.h"
#include "tiles/transform.h"
#include "whiten/whiten.h"

/* A ring is one frequency step of a patch wide. The last is at Nyquist. */
enum { PATCH_SIDE = 64, RING_COUNT = PATCH_SIDE / 2 + 1 };

enum whiten_source { FROM_PATCHES, FROM_TILE, FROM_TEMPLATE };

struct whiten_load {
    enum whiten_source source;
    struct frame_format format;
    const void *frames;
    size_t first_frame; /* for a template, its own */
    const struct tile_level *levels;
    struct shape patches; /* along each axis; 1 for the other sources */
    struct point corner;  /* of the tile */
    struct shape filled;
    struct fields to; /* [frame][patch] */
};

SHARED_INLINE int mirrored(int index, int size)
{
    int folded = (index % (2 * size) + 2 * size) % (2 * size);
    return folded < size ? folded : 2 * size - 1 - folded;
}

/* Hann's window, whose leakage falls fast enough for steep spectra. */
SHARED_INLINE float patch_taper(int index, int size)
{
    float sine = sinf((float)M_PI * ((float)index + 0.5F) / (float)size);
    return sine * sine;
}

/* A gap, from the nearest pixels along each axis. A spike or a step in its place would have a
 * spectrum of its own. Deep in a hole it fades to the frame's mean, which is 0. */
SHARED_INLINE double bridge_gap(const struct whiten_load *call, size_t frame,
                                const struct tile_level *level, struct point at)
{
    enum { REACH = 32 };
    double sum = 0, weights = 0;
    int nearest = REACH;
    for (int side = 2 * (AXIS_COUNT - call->format.axis_count); side < 2 * AXIS_COUNT; side++) {
        struct point other = at;
        double value = NAN;
        int distance = 0;
        while (isnan(value) && ++distance < REACH) {
            other.at[side / 2] += side % 2 ? 1 : -1;
            value = frame_pixel(&call->format, call->frames, frame, other);
        }
        if (isnan(value))
            continue;
        /* Across a gap of one pixel, these slopes make the bridge a cubic. */
        other.at[side / 2] += side % 2 ? 1 : -1;
        double beyond = frame_pixel(&call->format, call->frames, frame, other);
        double weight = 1.0 / distance - 1.0 / REACH;
        value = level_apply(level, value);
        sum += weight * (isnan(beyond) ? value : value + (value - level_apply(level, beyond)) / 3);
        weights += weight;
        nearest = int_min(nearest, distance);
    }
    return sum / (weights + 4.0 * (nearest - 1) * (nearest - 1) / (REACH * REACH * REACH));
}

SHARED_INLINE void load_for_filter(const struct whiten_load *call, size_t index)
{
    struct row_share share = row_share_at(call->filled, index);
    const int *size = call->format.shape.size, *filled = call->filled.size;
    size_t entry = share.image / shape_volume(call->patches);
    size_t frame = call->first_frame + (call->source == FROM_TEMPLATE ? 0 : entry);
    struct point corner = shape_point(call->patches, share.image % shape_volume(call->patches));
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        corner.at[axis] =
            call->corner.at[axis] + (int)((int64_t)corner.at[axis] * (size[axis] - filled[axis]) /
                                          int_max(call->patches.size[axis] - 1, 1));
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(call->filled, (size_t)row),
                     at = point_add(corner, start);
        at.at[AXIS_Z] = mirrored(at.at[AXIS_Z], size[AXIS_Z]);
        at.at[AXIS_Y] = mirrored(at.at[AXIS_Y], size[AXIS_Y]);
        float row_taper = patch_taper(start.at[AXIS_Z], filled[AXIS_Z]) *
                          patch_taper(start.at[AXIS_Y], filled[AXIS_Y]);
        SHARE_LANES(x, filled[AXIS_X]) {
            at.at[AXIS_X] = mirrored(corner.at[AXIS_X] + x, size[AXIS_X]);
            double value = frame_pixel(&call->format, call->frames, frame, at);
            if (call->source != FROM_TEMPLATE)
                value = isnan(value) ? bridge_gap(call, frame, &call->levels[entry], at)
                                     : level_apply(&call->levels[entry], value);
            if (call->source == FROM_PATCHES)
                value *= row_taper * patch_taper(x, filled[AXIS_X]);
            field_store(call->to.base, false, field_index(call->to, share.image, start) + (size_t)x,
                        value, 0);
        }
    }
}

struct whiten_rings {
    struct fields spectra; /* [frame][patch] to sum the rings of, or [frame] to spread gains over */
    size_t patch_count;
    double *powers, *gains; /* [frame][ring] */
};

/* In rings. */
SHARED_INLINE float frequency_of(struct shape shape, struct point at)
{
    float squares = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        float own = (float)(PATCH_SIDE * int_min(at.at[axis], shape.size[axis] - at.at[axis])) /
                    (float)shape.size[axis];
        squares += own * own;
    }
    return sqrtf(squares);
}

SHARED_INLINE void sum_ring(const struct whiten_rings *call, size_t index)
{
    struct shape shape = call->spectra.storage;
    size_t first = index / RING_COUNT * call->patch_count;
    float ring = (float)(index % RING_COUNT);
    double power = 0, count = 0;
    /* The rest mirrors these. */
    int half = shape.size[AXIS_X] / 2 + 1;
    SHARE_ROWS(row, 0, (int)shape_rows(shape)) {
        struct point start = shape_row_start(shape, (size_t)row);
        SHARE_LANES(x, frequency_of(shape, start) < ring + 0.5F ? half : 0) {
            struct point at = point_add(start, point_make(0, 0, x));
            if (fabsf(frequency_of(shape, at) - ring) > 0.5F)
                continue;
            count++;
            for (size_t patch = first; patch < first + call->patch_count; patch++) {
                struct complex_double value =
                    field_load(call->spectra.base, false, field_index(call->spectra, patch, at));
                power += value.re * value.re + value.im * value.im;
            }
        }
    }
    power = cooperative_sum(power) / cooperative_sum(count);
    if (COOPERATIVE_RANK == 0)
        call->powers[index] = power;
}

/* No specimen's spectrum falls faster than this, so a ring below it was emptied by a low-pass. It
 * starts from the least power of an octave, which a crystal's rings do not raise. */
SHARED_INLINE double ring_floor(const double *powers, int ring)
{
    double floor = 0;
    for (int from = 1; from <= ring; from++) {
        double least = powers[from], ratio = (double)from / ring, cube = ratio * ratio * ratio;
        for (int i = (from + 1) / 2; i < from; i++)
            least = fmin(least, powers[i]);
        floor = fmax(floor, least * cube * cube / 10);
    }
    return floor;
}

/* Below its floor, a ring's gain falls again. Without any power, the frame stays as it is. */
SHARED_INLINE void find_gain(const struct whiten_rings *call, size_t frame)
{
    const double *powers = call->powers + frame * RING_COUNT;
    double most = 0;
    for (int ring = 1; ring < RING_COUNT; ring++)
        most = fmax(most, powers[ring]);
    SHARE_OUT(ring, RING_COUNT) {
        double enough = fmax(fmax(ring_floor(powers, ring), 1e-12 * most), powers[ring]);
        call->gains[frame * RING_COUNT + (size_t)ring] = ring == 0 ? 0
                                                         : most > 0
                                                             ? sqrt(powers[ring] * most) / enough
                                                             : 1;
    }
}

SHARED_INLINE void spread_gain(const struct whiten_rings *call, size_t index)
{
    struct shape shape = call->spectra.storage;
    struct row_share share = row_share_at(shape, index);
    const double *gains = call->gains + share.image * RING_COUNT;
    double scale = 1 / (double)shape_volume(shape);
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(shape, (size_t)row);
        SHARE_LANES(x, shape.size[AXIS_X]) {
            struct point at = point_add(start, point_make(0, 0, x));
            float frequency = frequency_of(shape, at);
            int ring = int_min((int)frequency, RING_COUNT - 2);
            double gain = gains[ring] + (frequency - (float)ring) * (gains[ring + 1] - gains[ring]);
            field_store(call->spectra.base, false, field_index(call->spectra, share.image, at),
                        frequency < RING_COUNT - 0.999F ? gain * scale : 0, 0);
        }
    }
}

/* Marks the pixels of constant windows, by an erosion along each axis and then a dilation. */
struct flat_call {
    struct frame_format format;
    const void *frames;
    size_t first_frame, line_count;
    int axis, side;
    bool is_first, dilates;
    float *marks;
};

SHARED_INLINE void erode_line(const struct flat_call *call, size_t first, size_t stride,
                              enum pixel_type type)
{
    int run = 0;
    double next = NAN;
    for (size_t i = (size_t)call->format.shape.size[call->axis]; i-- > 0;) {
        size_t at = first + i * stride;
        bool is_marked = call->is_first || call->marks[at] != 0;
        double value = is_marked ? pixel_load(call->frames, type, at) : NAN;
        run = value == next ? run + 1 : is_marked;
        next = value;
        call->marks[at] = run >= call->side;
    }
}

SHARED_INLINE void dilate_line(const struct flat_call *call, size_t first, size_t stride)
{
    for (int i = 0, left = 0; i < call->format.shape.size[call->axis]; i++) {
        float *mark = call->marks + first + (size_t)i * stride;
        left = *mark != 0 ? call->side : left - 1;
        if (left > 0)
            *mark = 1;
    }
}

SHARED_INLINE void mark_flat(const struct flat_call *call, size_t index)
{
    size_t length = (size_t)call->format.shape.size[call->axis], stride = 1;
    for (int axis = call->axis + 1; axis < AXIS_COUNT; axis++)
        stride *= (size_t)call->format.shape.size[axis];
    SHARE_OUT(own,
              (int)size_min(COOPERATING_THREADS, call->line_count - index * COOPERATING_THREADS)) {
        size_t line = index * COOPERATING_THREADS + (size_t)own;
        size_t first = call->first_frame * shape_volume(call->format.shape) +
                       line / stride * stride * length + line % stride;
        if (call->dilates)
            dilate_line(call, first, stride);
        else
            WITH_WORKING_TYPE(call->format.type, type, erode_line(call, first, stride, type));
    }
}

struct whiten_store {
    struct whiten_load load;
    struct point margin;
    struct shape kept;
    float *white_frames;
    double *white_template; /* the first frame's */
    size_t bank_size;
};

/* A template takes its frame's scale, so that amplitudes keep their units. */
SHARED_INLINE void store_filtered(const struct whiten_store *call, size_t index)
{
    const struct whiten_load *load = &call->load;
    struct shape shape = load->format.shape;
    struct row_share share = row_share_at(call->kept, index);
    size_t frame = load->first_frame + share.image;
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = point_add(call->margin, shape_row_start(call->kept, (size_t)row));
        SHARE_LANES(x, call->kept.size[AXIS_X]) {
            struct point in_field = point_add(start, point_make(0, 0, x)),
                         at = point_add(load->corner, in_field);
            double value =
                field_load(load->to.base, false, field_index(load->to, share.image, in_field)).re;
            if (load->source == FROM_TEMPLATE) {
                call->white_template[share.image * call->bank_size + shape_index(shape, at)] =
                    value * load->levels[share.image].scale;
                continue;
            }
            float *white =
                call->white_frames + frame * shape_volume(shape) + shape_index(shape, at);
            bool is_flat = *white != 0;
            *white = isnan(frame_pixel(&load->format, load->frames, frame, at)) ? NAN
                     : is_flat                                                  ? 0
                                                                                : (float)value;
        }
    }
}

#endif
