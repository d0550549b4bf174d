#include "base/simd.h"
#include "correlate/plane.h"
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

void simd_windows_search(struct field_of_lanes field, int count, bool judges,
                         struct plane_peak peaks[FFT_LANES])
{
    float squares[FFT_LANES] = {0};
    if (judges)
        sum_squares(field, squares);
    find_tops(field, peaks);
    for (int lane = 0; lane < count; lane++) {
        struct plane_view view = {plane_value(field, point_make(0, 0, 0), lane),
                                  {{1, field.height, field.width}},
                                  {0, (int)(plane_row(field, 1) - plane_row(field, 0)), FFT_LANES}};
        peaks[lane] = plane_read_peak(&view, 2, peaks[lane].at, judges);
        peaks[lane].noise.squares = squares[lane];
        *plane_value(field, peaks[lane].at, lane) = INFINITY;
    }
    find_runners_up(field, peaks);
}
