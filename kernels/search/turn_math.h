/* Values are interpolated by Catmull-Rom cubics, which blur less than lines do and so favour right
 * angles less. Weights are interpolated linearly, which keeps them from 0 to 1. */
#ifndef SLABCORR_KERNELS_TURN_MATH_H
#define SLABCORR_KERNELS_TURN_MATH_H

#include "common/rows.h"
#include "search/turn.h"

struct turn_call {
    struct copy_choice choice;
    struct copies copies;
    const float *angles;
    const double *weights;
    int template_count, rotation_count;
    bool has_bank_per_frame;
    struct fields slices; /* with a wedge, the values go through these */
};

SHARED_INLINE double sample_weight(const double *weights, struct shape window, const double *at)
{
    double sum = 0;
    UNROLLED
    for (int corner = 0; corner < 8; corner++) {
        struct point point;
        double share = 1;
        UNROLLED
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            point.at[axis] = (int)floor(at[axis]) + (corner >> axis & 1);
            share *= 1 - fabs(at[axis] - point.at[axis]);
        }
        sum += shape_contains(window, point) ? share * weights[shape_index(window, point)] : 0;
    }
    return sum < LEAST_WEIGHT ? 0 : sum;
}

/* Beyond the box lies the background. */
SHARED_INLINE double sample_value(const double *values, struct shape window, const double *at)
{
    double taps[AXIS_COUNT][4];
    int indices[AXIS_COUNT][4];
    UNROLLED
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (at[axis] < -0.5 || at[axis] > window.size[axis] - 0.5)
            return 0;
        double whole = floor(at[axis]), t = at[axis] - whole, u = 1 - t;
        taps[axis][0] = -0.5 * t * u * u;
        taps[axis][1] = u + t * u * (1 - 1.5 * t);
        taps[axis][2] = t + t * u * (1 - 1.5 * u);
        taps[axis][3] = -0.5 * t * t * u;
        UNROLLED
        for (int i = 0; i < 4; i++)
            indices[axis][i] = int_clamp((int)whole + i - 1, 0, window.size[axis] - 1);
    }
    double sum = 0;
    UNROLLED
    for (int z = 0; z < 4; z++) {
        if (taps[AXIS_Z][z] == 0)
            continue;
        UNROLLED
        for (int y = 0; y < 4; y++) {
            const double *row =
                values + shape_index(window, point_make(indices[AXIS_Z][z], indices[AXIS_Y][y], 0));
            const double *own = taps[AXIS_X];
            const int *x = indices[AXIS_X];
            sum +=
                taps[AXIS_Z][z] * taps[AXIS_Y][y] *
                (own[0] * row[x[0]] + own[1] * row[x[1]] + own[2] * row[x[2]] + own[3] * row[x[3]]);
        }
    }
    return sum;
}

/* -1 for none. */
SHARED_INLINE int copy_variant(const struct turn_call *call, size_t copy)
{
    const struct copy_choice *choice = &call->choice;
    size_t entry = choice->first + copy;
    int variant = choice->winners ? choice->winners[entry].variant
                                  : choice->first_variant + (int)(entry % choice->per_frame);
    return variant < call->template_count * call->rotation_count ? variant : -1;
}

SHARED_INLINE size_t slice_index(const struct turn_call *call, size_t copy, struct point at)
{
    return field_index(call->slices,
                       copy * (size_t)call->copies.window.size[AXIS_Y] + (size_t)at.at[AXIS_Y],
                       point_make(0, at.at[AXIS_Z], at.at[AXIS_X]));
}

SHARED_INLINE void turn_copy(const struct turn_call *call, size_t index)
{
    const struct copies *copies = &call->copies;
    struct shape window = copies->window;
    struct row_share share = row_share_at(window, index);
    int variant = copy_variant(call, share.image);
    if (variant < 0)
        return;
    size_t size = shape_volume(window), own = (size_t)(variant / call->rotation_count);
    size_t frame = (call->choice.first + share.image) / call->choice.per_frame;
    const double *values =
        call->choice.bank +
        ((call->has_bank_per_frame ? frame * (size_t)call->template_count : 0) + own) * size;
    struct matrix rotation =
        euler_rotation(call->angles + (ptrdiff_t)(variant % call->rotation_count) * ANGLE_COUNT);

    SHARE_ROWS(row, share.first, share.end)
        SHARE_LANES(x, window.size[AXIS_X]) {
            struct point point =
                point_add(shape_row_start(window, (size_t)row), point_make(0, 0, x));
            size_t i = shape_index(window, point);
            double at[AXIS_COUNT];
            for (int axis = 0; axis < AXIS_COUNT; axis++) {
                at[axis] = (window.size[axis] - 1) / 2.0;
                for (int other = 0; other < AXIS_COUNT; other++)
                    at[axis] += rotation.at[axis][other] *
                                (point.at[other] - (window.size[other] - 1) / 2.0);
            }
            double *weight = copies->weights + share.image * copies->weight_stride + i;
            if (copies->weight_stride)
                *weight = sample_weight(call->weights + own * size, window, at);
            double value = *weight > 0 || call->slices.base ? sample_value(values, window, at) : 0;
            if (call->slices.base)
                field_store(call->slices.base, false, slice_index(call, share.image, point), value,
                            0);
            else
                copies->values[share.image * size + i] = value;
        }
}

SHARED_INLINE struct copy_level level_of_copy(const double *values, const double *weights, int size)
{
    double total = 0, sum = 0, weight_squares = 0, spread = 0, fourths = 0;
    SHARE_OUT(i, size) {
        total += weights[i];
        sum += weights[i] * values[i];
        weight_squares += weights[i] * weights[i];
    }
    struct copy_level level;
    level.total = cooperative_sum(total);
    level.mean = cooperative_sum(sum) / level.total;
    SHARE_OUT(i, size) {
        double square = weights[i] * (values[i] - level.mean) * (values[i] - level.mean);
        spread += square;
        fourths += square * square;
    }
    spread = cooperative_sum(spread);
    /* The mean of equal values is not quite that value. */
    level.scale = spread > 1e-20 * level.total * level.mean * level.mean ? 1 / sqrt(spread) : 0;
    level.weight_norm = sqrt(cooperative_sum(weight_squares));
    level.square_norm = sqrt(cooperative_sum(fourths)) / spread;
    return level;
}

SHARED_INLINE void measure_copy(const struct turn_call *call, size_t copy)
{
    const struct copies *copies = &call->copies;
    int size = (int)shape_volume(copies->window);
    double *values = copies->values + copy * (size_t)size;
    struct copy_level level = {0, 0, 0, 0, 0};
    if (copy_variant(call, copy) >= 0) {
        SHARE_OUT(i, call->slices.base ? size : 0)
            values[i] = field_load(call->slices.base, false,
                                   slice_index(call, copy, shape_point(copies->window, (size_t)i)))
                            .re;
        level = level_of_copy(values, copies->weights + copy * copies->weight_stride, size);
    }
    if (COOPERATIVE_RANK == 0)
        copies->levels[copy] = level;
}

struct pack_call {
    struct kernel_choice choice;
    enum kernel_kind kind;
    bool is_double;
    double scale;
    struct fields to;
};

SHARED_INLINE double kernel_value(const struct copies *copies, enum kernel_kind kind, size_t copy,
                                  size_t pixel)
{
    size_t weight = copy * copies->weight_stride + pixel;
    if (!copies->values)
        return copies->weights[weight];
    const struct copy_level *level = &copies->levels[copy];
    if (level->scale == 0)
        return 0;
    double unit =
        (copies->values[copy * shape_volume(copies->window) + pixel] - level->mean) * level->scale;
    return copies->weights[weight] * (kind == KERNEL_WEIGHTS   ? 1
                                      : kind == KERNEL_SQUARES ? unit * unit
                                                               : unit);
}

SHARED_INLINE void pack_kernel(const struct pack_call *call, size_t index)
{
    const struct kernel_choice *choice = &call->choice;
    struct shape window = choice->copies.window;
    struct row_share share = row_share_at(window, index);
    bool is_pair = call->kind == KERNEL_PAIR;
    size_t copy = share.image / choice->count * choice->per_frame + choice->first +
                  share.image % choice->count * (is_pair ? 2 : 1);
    SHARE_ROWS(row, share.first, share.end) {
        struct point start = shape_row_start(window, (size_t)row);
        SHARE_LANES(x, window.size[AXIS_X]) {
            size_t pixel = shape_index(window, start) + (size_t)x;
            double first = kernel_value(&choice->copies, call->kind, copy, pixel);
            /* A correlation conjugates its kernel. */
            double second =
                is_pair ? -kernel_value(&choice->copies, call->kind, copy + 1, pixel) : 0;
            field_store(call->to.base, call->is_double,
                        field_index(call->to, share.image, start) + (size_t)x, first * call->scale,
                        second * call->scale);
        }
    }
}

#endif
