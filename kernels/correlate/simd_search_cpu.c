#include "base/simd.h"
#include "common/lanes.h"
#include "correlate/simd_field.h"

/* The planes wrap round. */
SHARED_INLINE float *plane_row(struct field_of_lanes field, int y)
{
    return (float *)field_row(field, y < 0 ? field.height - 1 : y == field.height ? 0 : y);
}

SHARED_INLINE float *plane_value(struct field_of_lanes field, struct point at, int lane)
{
    return plane_row(field, at.at[AXIS_Y]) + (ptrdiff_t)at.at[AXIS_X] * FFT_LANES + lane;
}

/* Sets each peak's place: the first of its greatest values. */
SIMD_CLONES static void find_tops(struct field_of_lanes field, struct plane_peak *peaks)
{
    float tops[MAX_ROW_FLOATS];
    int rows[MAX_ROW_FLOATS], floats = field.width * FFT_LANES;
    memcpy(tops, plane_row(field, 0), (size_t)floats * sizeof *tops);
    memset(rows, 0, (size_t)floats * sizeof *rows);
    for (int y = 1; y < field.height; y++) {
        const float *row = plane_row(field, y);
#pragma omp simd
        for (int i = 0; i < floats; i++) {
            rows[i] = int_max(rows[i], y & -(row[i] > tops[i]));
            tops[i] = float_max(row[i], tops[i]);
        }
    }
    /* Of the columns that reach the top, the least row, and then the least column. */
    float top[FFT_LANES];
    int first[FFT_LANES];
    for (int lane = 0; lane < FFT_LANES; lane++) {
        top[lane] = tops[lane];
        first[lane] = field.height * field.width - 1;
    }
    for (int i = 0; i < floats; i += FFT_LANES)
#pragma omp simd
        for (int lane = 0; lane < FFT_LANES; lane++)
            top[lane] = float_max(tops[i + lane], top[lane]);
    for (int i = 0; i < floats; i += FFT_LANES)
#pragma omp simd
        for (int lane = 0; lane < FFT_LANES; lane++)
            first[lane] = int_min(first[lane], (rows[i + lane] * field.width + i / FFT_LANES) |
                                                   (INT32_MAX & -(tops[i + lane] < top[lane])));
    for (int lane = 0; lane < FFT_LANES; lane++)
        peaks[lane] = (struct plane_peak){
            point_make(0, first[lane] / field.width, first[lane] % field.width), top[lane]};
}

/* The tops must be infinite by now, so that what touches them is no peak. */
SIMD_CLONES static void find_runners_up(struct field_of_lanes field, struct plane_peak *peaks)
{
    float most[MAX_ROW_FLOATS], bordered[MAX_ROW_FLOATS + 2 * FFT_LANES],
        *near = bordered + FFT_LANES;
    int floats = field.width * FFT_LANES;
    /* A peak below zero gives the largest ratio whatever its height. */
    memset(most, 0, (size_t)floats * sizeof *most);
    for (int y = 0; y < field.height; y++) {
        const float *up = plane_row(field, y - 1), *row = plane_row(field, y),
                    *down = plane_row(field, y + 1);
#pragma omp simd
        for (int i = 0; i < floats; i++)
            near[i] = float_max(row[i], float_max(up[i], down[i]));
        memcpy(near - FFT_LANES, near + floats - FFT_LANES, FFT_LANES * sizeof *near);
        memcpy(near + floats, near, FFT_LANES * sizeof *near);
#pragma omp simd
        for (int i = 0; i < floats; i++) {
            float around = float_max(near[i], float_max(near[i - FFT_LANES], near[i + FFT_LANES]));
            most[i] = float_max(most[i], (row[i] >= around) & (around < INFINITY) ? around : 0);
        }
    }
    for (int i = FFT_LANES; i < floats; i += FFT_LANES)
#pragma omp simd
        for (int lane = 0; lane < FFT_LANES; lane++)
            most[lane] = float_max(most[i + lane], most[lane]);
    for (int lane = 0; lane < FFT_LANES; lane++)
        peaks[lane].runner_up = most[lane];
}

SIMD_CLONES static void sum_squares(struct field_of_lanes field, float sums[FFT_LANES])
{
    float columns[MAX_ROW_FLOATS];
    int floats = field.width * FFT_LANES;
    memset(columns, 0, (size_t)floats * sizeof *columns);
    for (int y = 0; y < field.height; y++) {
        const float *row = plane_row(field, y);
#pragma omp simd
        for (int i = 0; i < floats; i++)
            columns[i] += row[i] * row[i];
    }
    for (int i = 0; i < floats; i += FFT_LANES)
#pragma omp simd
        for (int lane = 0; lane < FFT_LANES; lane++)
            sums[lane] += columns[i + lane];
}

SHARED_INLINE struct plane_view plane_of_lane(struct field_of_lanes field, int lane)
{
    return (struct plane_view){(const float *)field.values + lane,
                               {{1, field.height, field.width}},
                               {0, LANES_FFT_PITCH * 2 * FFT_LANES, FFT_LANES}};
}

/* As plane_slopes, along y and x. */
struct lane_slopes {
    lanes along[2], bends[2], twist;
};

SHARED_INLINE void add_slopes(struct field_of_lanes field, int first, struct point at,
                              struct lane_slopes *sums)
{
    const float *rows[5];
    ptrdiff_t columns[5];
    UNROLLED
    for (int i = 0; i < 5; i++) {
        rows[i] =
            (const float *)field_row(field, wrapped_once(at.at[AXIS_Y] + i - 2, field.height)) +
            first;
        columns[i] = (ptrdiff_t)wrapped_once(at.at[AXIS_X] + i - 2, field.width) * FFT_LANES;
    }
#define AT(dy, dx) (*(const lanes *)(rows[2 + (dy)] + columns[2 + (dx)]))
    lanes twice = AT(0, 0) + AT(0, 0);
    sums->along[0] += AT(1, 0) - AT(-1, 0);
    sums->along[1] += AT(0, 1) - AT(0, -1);
    sums->bends[0] += AT(2, 0) + AT(-2, 0) - twice;
    sums->bends[1] += AT(0, 2) + AT(0, -2) - twice;
    sums->twist += AT(1, 1) - AT(1, -1) - (AT(-1, 1) - AT(-1, -1));
#undef AT
}

/* Of all lanes, as if they had this peak and mirror. */
SIMD_CLONES static void sum_noise(struct field_of_lanes field, struct point at, struct point halves,
                                  float (*rests)[FFT_LANES], float products[3][FFT_LANES])
{
    memset(products, 0, 3 * sizeof *products);
    for (int number = 0; number < NOISE_LAGS; number++) {
        struct point places[2];
        noise_places(plane_of_lane(field, 0).window, 2, at, halves, number, places);
        UNROLLED
        for (int first = 0; first < FFT_LANES; first += LANES) {
            struct lane_slopes both = {0};
            add_slopes(field, first, places[0], &both);
            add_slopes(field, first, places[1], &both);
            lanes rest_y = *(const lanes *)(rests[AXIS_Y] + first),
                  rest_x = *(const lanes *)(rests[AXIS_X] + first);
            lanes by_y = both.along[0] + rest_y * both.bends[0] + rest_x * both.twist,
                  by_x = both.along[1] + rest_x * both.bends[1] + rest_y * both.twist;
            *(lanes *)(products[0] + first) += by_y * by_y;
            *(lanes *)(products[1] + first) += by_x * by_y;
            *(lanes *)(products[2] + first) += by_x * by_x;
        }
    }
}

/* As peak_add_noise. Neighbouring windows mostly have their peaks and mirrors in common, and those
 * that do go together. */
static void add_noise(struct field_of_lanes field, int count, struct plane_peak *peaks)
{
    float rests[AXIS_COUNT][FFT_LANES] = {{0}};
    struct point keys[FFT_LANES][2] = {{{{0}}}};
    bool is_done[FFT_LANES] = {false};
    for (int lane = 0; lane < count; lane++) {
        keys[lane][0] = peaks[lane].at;
        for (int axis = AXIS_Y; axis < AXIS_COUNT; axis++)
            keys[lane][1].at[axis] = peak_mirror(&peaks[lane], axis, &rests[axis][lane]);
    }
    for (int leader = 0; leader < count; leader++) {
        if (is_done[leader])
            continue;
        float products[3][FFT_LANES];
        sum_noise(field, keys[leader][0], keys[leader][1], rests, products);
        for (int lane = leader; lane < count; lane++) {
            if (memcmp(keys[lane], keys[leader], sizeof keys[0]) != 0)
                continue;
            is_done[lane] = true;
            peaks[lane].noise.slopes[AXIS_Y][AXIS_Y] = products[0][lane];
            peaks[lane].noise.slopes[AXIS_X][AXIS_Y] = products[1][lane];
            peaks[lane].noise.slopes[AXIS_X][AXIS_X] = products[2][lane];
        }
    }
}

void simd_windows_search(struct field_of_lanes field, int count, bool judges,
                         struct plane_peak peaks[FFT_LANES])
{
    float squares[FFT_LANES] = {0};
    if (judges)
        sum_squares(field, squares);
    find_tops(field, peaks);
    for (int lane = 0; lane < count; lane++) {
        struct plane_view view = plane_of_lane(field, lane);
        peaks[lane] = peak_read(&view, 2, peaks[lane].at);
        peaks[lane].noise.squares = squares[lane];
    }
    if (judges)
        add_noise(field, count, peaks);
    for (int lane = 0; lane < count; lane++)
        *plane_value(field, peaks[lane].at, lane) = INFINITY;
    find_runners_up(field, peaks);
}
