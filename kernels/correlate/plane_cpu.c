#include "base/simd.h"
#include "correlate/plane.h"

/* The border repeats the far side, so that the array can be searched as one long row. */
static void wrap_border(const struct correlate_problem *problem, float *plane)
{
    struct shape storage = plane_storage(problem);
    size_t width = (size_t)storage.size[AXIS_X], area = width * (size_t)storage.size[AXIS_Y];
    size_t depth = (size_t)problem->axis_count - 2, all = shape_volume(storage);
    for (float *layer = plane + depth * area; layer < plane + all - depth * area; layer += area) {
        for (float *row = layer + width; row < layer + area - width; row += width) {
            row[0] = row[width - 2];
            row[width - 1] = row[1];
        }
        memcpy(layer, layer + area - 2 * width, width * sizeof *plane);
        memcpy(layer + area - width, layer + width, width * sizeof *plane);
    }
    memcpy(plane, plane + all - 2 * depth * area, depth * area * sizeof *plane);
    memcpy(plane + all - depth * area, plane + depth * area, depth * area * sizeof *plane);
}

/* Each value becomes the greatest of itself and the two `distance` away. */
SHARED_INLINE void spread(const float *from, size_t distance, size_t first, size_t end, float *to)
{
#pragma omp simd
    for (size_t i = first; i < end; i++)
        to[i] = float_max(from[i], float_max(from[i - distance], from[i + distance]));
}

/* The first of the greatest values that is not in the border. */
SHARED_INLINE struct point find_top(const struct correlate_problem *problem, const float *plane)
{
    struct shape storage = plane_storage(problem);
    int all = (int)shape_volume(storage);
    float most = -INFINITY;
#pragma omp simd reduction(max : most)
    for (int i = 0; i < all; i++)
        most = float_max(most, plane[i]);
    for (int start = 0; start < all;) {
        int first = all;
#pragma omp simd reduction(min : first)
        for (int i = start; i < all; i++)
            first = int_min(first, plane[i] == most ? i : all);
        struct point at = point_subtract(shape_point(storage, (size_t)first),
                                         point_make(problem->axis_count - 2, 1, 1));
        if (shape_contains(problem->window, at))
            return at;
        start = first + 1;
    }
    return point_make(0, 0, 0);
}

/* The border's values lack a neighbour, so they must not pass for peaks. */
static void blank_border(const struct correlate_problem *problem, float *plane)
{
    struct shape storage = plane_storage(problem);
    size_t width = (size_t)storage.size[AXIS_X], area = width * (size_t)storage.size[AXIS_Y];
    for (size_t row = 0; row < shape_rows(storage); row++)
        plane[row * width] = plane[(row + 1) * width - 1] = -INFINITY;
    for (size_t layer = 0; problem->axis_count == 3 && layer < (size_t)storage.size[AXIS_Z];
         layer++)
        for (size_t x = 0; x < width; x++)
            plane[layer * area + x] = plane[(layer + 1) * area - width + x] = -INFINITY;
}

SHARED_INLINE float highest_peak_below_infinity(const struct correlate_problem *problem,
                                                float *plane)
{
    struct shape storage = plane_storage(problem);
    size_t width = (size_t)storage.size[AXIS_X], area = width * (size_t)storage.size[AXIS_Y];
    size_t all = shape_volume(storage), distance = problem->axis_count == 3 ? area : width;
    size_t first = (size_t)(plane_at(problem, plane, point_make(0, 0, 0)) - plane);
    float *near = plane + all;
    spread(plane, 1, 1, all - 1, near);
    if (problem->axis_count == 3) {
        spread(near, width, width + 1, all - width - 1, near + all);
        near += all;
    }
    blank_border(problem, plane);
    float most = -INFINITY;
#pragma omp simd reduction(max : most)
    for (size_t i = first; i < all - first; i++) {
        float around = float_max(near[i], float_max(near[i - distance], near[i + distance]));
        most = float_max(most, (plane[i] >= around) & (around < INFINITY) ? around : -INFINITY);
    }
    return most;
}

SHARED_INLINE struct plane_peak read_peak(const struct plane_view *plane, int axes, struct point at,
                                          bool judges)
{
    struct plane_peak peak = peak_read(plane, axes, at);
    if (judges)
        peak_add_noise(plane, axes, 0, 1, &peak);
    return peak;
}

SIMD_CLONES static struct plane_peak plane_read_peak(const struct plane_view *plane, int axis_count,
                                                     struct point at, bool judges)
{
    return axis_count == 3 ? read_peak(plane, 3, at, judges) : read_peak(plane, 2, at, judges);
}

SHARED_INLINE float sum_squares(const struct correlate_problem *problem, float *plane)
{
    float sum = 0;
    for (size_t row = 0; row < shape_rows(problem->window); row++) {
        const float *values = plane_at(problem, plane, shape_row_start(problem->window, row));
#pragma omp simd reduction(+ : sum)
        for (int x = 0; x < problem->window.size[AXIS_X]; x++)
            sum += values[x] * values[x];
    }
    return sum;
}

SIMD_CLONES struct plane_peak plane_search(const struct correlate_problem *problem, float *plane,
                                           bool judges)
{
    wrap_border(problem, plane);
    struct shape storage = plane_storage(problem);
    const int *size = storage.size;
    struct plane_view view = {plane_at(problem, plane, point_make(0, 0, 0)),
                              problem->window,
                              {size[AXIS_Y] * size[AXIS_X], size[AXIS_X], 1}};
    struct plane_peak peak =
        plane_read_peak(&view, problem->axis_count, find_top(problem, plane), judges);
    peak.noise.squares = judges ? sum_squares(problem, plane) : 0;
    *plane_at(problem, plane, peak.at) = INFINITY;
    wrap_border(problem, plane);
    peak.runner_up = highest_peak_below_infinity(problem, plane);
    return peak;
}
