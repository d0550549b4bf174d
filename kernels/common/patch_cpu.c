#include <limits.h>

#include "base/simd.h"
#include "common/lanes.h"
#include "common/patch.h"

enum { IN_STEP = 16 };

static struct shape patch_shape(int axis_count)
{
    return axis_count == 3 ? (struct shape){{8, 8, 32}} : (struct shape){{1, 32, 64}};
}

static struct shape patches_over(struct shape region, int axis_count)
{
    struct shape own = patch_shape(axis_count);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        region.size[axis] = int_divide_up(region.size[axis], own.size[axis]);
    return region;
}

size_t patch_count(struct shape region, int axis_count)
{
    return shape_volume(patches_over(region, axis_count));
}

struct box patch_box(struct box region, int axis_count, size_t index)
{
    struct point place = shape_point(patches_over(region.shape, axis_count), index);
    struct box box = {region.corner, patch_shape(axis_count)};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int start = place.at[axis] * box.shape.size[axis];
        box.corner.at[axis] += start;
        box.shape.size[axis] = int_min(box.shape.size[axis], region.shape.size[axis] - start);
    }
    return box;
}

static void erase_hot_pixels(const struct pair_source *source, size_t pair, struct row_span span,
                             float *row)
{
    const uint32_t *marks = source->hot_marks + pair * hot_words(source->levels.frame.shape);
    size_t end = span.index + (size_t)(span.end - span.begin);
    for (size_t index = span.index; index < end; index++)
        if (!marks[index / HOT_WORD_PIXELS])
            index |= HOT_WORD_PIXELS - 1;
        else if (has_hot_mark(source, pair, index, HOT_PIXEL))
            row[(size_t)span.begin + index - span.index] = NAN;
}

SIMD_CLONES void pair_load_row(const struct pair_source *source, int image, size_t pair,
                               struct point start, int length, float *row)
{
    struct clean_problem levels = source->levels;
    levels.frame.mask = source->masks[image];
    clean_load_row(&levels, source->frames[image], pair * source->strides[image], start, length,
                   row);
    struct row_span span = row_span_of(levels.frame.shape, start, length);
    if (source->hot_marks && source->hot_pairs[pair])
        erase_hot_pixels(source, pair, span, row);
    if (!source->backgrounds[image])
        return;
    const float *background = source->backgrounds[image] + span.index;
#pragma omp simd
    for (int x = 0; x < span.end - span.begin; x++)
        row[span.begin + x] -= background[x];
}

/* Sets each pixel's first tap, and returns the box that all the taps lie in. */
SIMD_CLONES static struct box find_cells(struct patch *patch, int axis_count, float share)
{
    struct box reach = {patch->box.corner, {{1, 1, 1}}};
    int width = patch->box.shape.size[AXIS_X];
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++) {
        int least = INT_MAX, most = INT_MIN;
        for (size_t row = 0; row < shape_rows(patch->box.shape); row++) {
            int start =
                point_add(patch->box.corner, shape_row_start(patch->box.shape, row)).at[axis];
            const float *displacements = patch->displacements[axis] + row * (size_t)width;
            float *places = patch->places[axis] + row * (size_t)width;
            int *cells = patch->cells[axis] + row * (size_t)width;
            int stride = axis == AXIS_X;
#pragma omp simd
            for (int x = 0; x < width; x++)
                places[x] = sample_bound(share * displacements[x]);
#pragma omp simd reduction(min : least) reduction(max : most)
            for (int x = 0; x < width; x++) {
                float whole = floorf(places[x]);
                places[x] -= whole;
                cells[x] = start + stride * x + (int)whole - SAMPLE_LEAD;
                least = int_min(least, cells[x]);
                most = int_max(most, cells[x]);
            }
        }
        reach.corner.at[axis] = least;
        reach.shape.size[axis] = most - least + (axis == AXIS_X ? SAMPLE_LANES : SAMPLE_TAPS);
    }
    return reach;
}

static void copy_box(const struct pair_source *source, int image, size_t pair, struct box box,
                     float *copy)
{
    int width = box.shape.size[AXIS_X];
    for (size_t row = 0; row < shape_rows(box.shape); row++)
        pair_load_row(source, image, pair, point_add(box.corner, shape_row_start(box.shape, row)),
                      width, copy + row * (size_t)width);
}

/* With the bits of sample_weights. */
SHARED_INLINE void weigh_lanes(float place, lanes *weights)
{
    float away = place - 0.5F, square = away * away;
    lanes rows[SAMPLE_POWERS];
#pragma GCC unroll 6
    for (int power = 0; power < SAMPLE_POWERS; power++)
        rows[power] = (lanes){sample_coefficient(power, 0), sample_coefficient(power, 1),
                              sample_coefficient(power, 2), sample_coefficient(power, 3),
                              sample_coefficient(power, 4), sample_coefficient(power, 5)};
    *weights = ((rows[4] * square + rows[2]) * square + rows[0]) +
               away * ((rows[5] * square + rows[3]) * square + rows[1]);
}

/* `taps` is the first, in a copy of `shape`. Being careful leaves out those that are NaN. */
SHARED_INLINE float sample_taps(const float *taps, struct shape shape, int axis_count,
                                const lanes weights[AXIS_COUNT], bool is_careful)
{
    const lane_bits used = {-1, -1, -1, -1, -1, -1, 0, 0};
    size_t width = (size_t)shape.size[AXIS_X];
    lanes sum = {0}, total_weight = {0};
    for (int z = 0; z < (axis_count == 3 ? SAMPLE_TAPS : 1);
         z++, taps += width * (size_t)shape.size[AXIS_Y]) {
        lanes plane = {0}, plane_weight = {0};
#pragma GCC unroll 6
        for (size_t y = 0; y < SAMPLE_TAPS; y++) {
            lanes row = *(const lanes *)(taps + y * width), again = row;
            lane_bits is_number = row == again;
            plane += weights[AXIS_Y][y] * (is_careful ? (lanes)((lane_bits)row & is_number) : row);
            plane_weight += (lanes)((lane_bits)(weights[AXIS_Y][y] + (lanes){0}) & is_number);
        }
        sum += axis_count == 3 ? weights[AXIS_Z][z] * plane : plane;
        total_weight += axis_count == 3 ? weights[AXIS_Z][z] * plane_weight : plane_weight;
    }
    sum = (lanes)((lane_bits)sum & used) * weights[AXIS_X];
    total_weight *= weights[AXIS_X];
    if (!is_careful)
        return lanes_sum(&sum);
    return lanes_sum(&total_weight) >= MIN_SAMPLE_WEIGHT
               ? lanes_sum(&sum) / lanes_sum(&total_weight)
               : NAN;
}

SHARED_INLINE const float *first_tap(const struct patch *patch, struct box copied, int axis_count,
                                     size_t i)
{
    struct point cell = {{0}};
#pragma GCC unroll 3
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
        cell.at[axis] = patch->cells[axis][i] - copied.corner.at[axis];
    return patch->copy + shape_index(copied.shape, cell);
}

SHARED_INLINE float sample_alone(const struct patch *patch, struct box copied, int axis_count,
                                 size_t i)
{
    lanes weights[AXIS_COUNT];
#pragma GCC unroll 3
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
        weigh_lanes(patch->places[axis][i], &weights[axis]);
    const float *taps = first_tap(patch, copied, axis_count, i);
    float sample = sample_taps(taps, copied.shape, axis_count, weights, false);
    return isnan(sample) ? sample_taps(taps, copied.shape, axis_count, weights, true) : sample;
}

/* In a smooth field, most pixels have their taps next to those of the pixel before. */
SHARED_INLINE bool are_in_step(const struct patch *patch, int axis_count, size_t first)
{
    int differences = 0;
#pragma GCC unroll 3
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++) {
        const int *cells = patch->cells[axis] + first, lead = cells[0];
        for (int i = 0; i < IN_STEP; i++)
            differences |= cells[i] - lead - (axis == AXIS_X ? i : 0);
    }
    return !differences;
}

/* One pixel in each lane, with the very operations of sample_taps, so that a sample does not depend
 * on where its patch begins. Returns whether all are numbers. */
SHARED_INLINE bool sample_in_step(struct patch *patch, struct box copied, int axis_count,
                                  size_t first)
{
    float weights[AXIS_COUNT][SAMPLE_TAPS][IN_STEP], sums[SAMPLE_TAPS][IN_STEP];
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
#pragma omp simd
        for (size_t i = 0; i < IN_STEP; i++)
            sample_weights_apart(patch->places[axis][first + i], &weights[axis][0][i], IN_STEP);
    size_t width = (size_t)copied.shape.size[AXIS_X];
    const float *taps = first_tap(patch, copied, axis_count, first);
    for (int z = 0; z < (axis_count == 3 ? SAMPLE_TAPS : 1);
         z++, taps += width * (size_t)copied.shape.size[AXIS_Y])
        for (size_t x = 0; x < SAMPLE_TAPS; x++)
#pragma omp simd
            for (size_t i = 0; i < IN_STEP; i++) {
                float plane = 0;
#pragma GCC unroll 6
                for (size_t y = 0; y < SAMPLE_TAPS; y++)
                    plane += weights[AXIS_Y][y][i] * taps[y * width + x + i];
                sums[x][i] = (z ? sums[x][i] : 0) +
                             (axis_count == 3 ? weights[AXIS_Z][z][i] * plane : plane);
            }
    int gaps = 0;
    float(*along_x)[IN_STEP] = weights[AXIS_X];
#pragma omp simd reduction(| : gaps)
    for (size_t i = 0; i < IN_STEP; i++) {
        float sample = ((sums[0][i] * along_x[0][i] + sums[4][i] * along_x[4][i]) +
                        (sums[1][i] * along_x[1][i] + sums[5][i] * along_x[5][i])) +
                       ((sums[2][i] * along_x[2][i] + 0) + (sums[3][i] * along_x[3][i] + 0));
        patch->samples[first + i] = sample;
        gaps |= isnan(sample);
    }
    return !gaps;
}

SHARED_INLINE void sample_run(struct patch *patch, struct box copied, int axis_count, size_t first,
                              size_t end)
{
    for (; first < end; first += IN_STEP) {
        bool is_done = first + IN_STEP <= end && are_in_step(patch, axis_count, first) &&
                       sample_in_step(patch, copied, axis_count, first);
        for (size_t i = first; !is_done && i < size_min(first + IN_STEP, end); i++)
            patch->samples[i] = sample_alone(patch, copied, axis_count, i);
    }
}

SIMD_CLONES static void sample_copy(struct patch *patch, struct box copied, int axis_count,
                                    size_t first, size_t end)
{
    if (axis_count == 3)
        sample_run(patch, copied, 3, first, end);
    else
        sample_run(patch, copied, 2, first, end);
}

void patch_sample(struct patch *patch, const struct pair_source *source, int image, size_t pair,
                  float share)
{
    int axis_count = source->levels.frame.axis_count;
    size_t count = shape_volume(patch->box.shape);
    struct box reach = find_cells(patch, axis_count, share);
    if (size_multiply(shape_rows(reach.shape), (size_t)reach.shape.size[AXIS_X]) <= PATCH_FLOATS) {
        copy_box(source, image, pair, reach, patch->copy);
        sample_copy(patch, reach, axis_count, 0, count);
        return;
    }
    /* The field is torn here, so each pixel gets a copy of its own. */
    reach.shape = (struct shape){{axis_count == 3 ? SAMPLE_TAPS : 1, SAMPLE_TAPS, SAMPLE_LANES}};
    for (size_t i = 0; i < count; i++) {
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
            reach.corner.at[axis] = patch->cells[axis][i];
        copy_box(source, image, pair, reach, patch->copy);
        sample_copy(patch, reach, axis_count, i, i + 1);
    }
}
