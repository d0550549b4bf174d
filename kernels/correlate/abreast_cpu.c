#include "correlate/abreast.h"

#include "base/simd.h"

enum { MOST_ROW_FLOATS = LANES_FFT_LONGEST * LANES };

/* The first image is the real part, and the second the imaginary. */
struct field_of_lanes {
    struct complex_lanes *values;
    int height, width;
    ptrdiff_t pitch; /* odd, so that a column is spread over the cache */
};

SHARED_INLINE void convert_run(const void *pixels, enum pixel_type type, size_t first, int length,
                               float *run)
{
#pragma omp simd
    for (int x = 0; x < length; x++)
        run[x] = pixel_load_float(pixels, type, first + (size_t)x);
}

/* Spare lanes repeat the last window. */
SIMD_CLONES static void load_image(const struct correlate_arguments *own, int image, size_t start,
                                   int count, struct field_of_lanes field)
{
    int step = own->grid.step.size[AXIS_X], spacing = int_min(step, field.width);
    int runs = step > spacing ? count : 1, length = (count - runs) * spacing + field.width;
    float row[MOST_ROW_FLOATS];
    for (int y = 0; y < field.height; y++, start += (size_t)own->images.region.shape.size[AXIS_X]) {
        for (int run = 0; run < runs; run++)
            WITH_WORKING_TYPE(own->images.type, type,
                              convert_run(own->images.pixels[image], type,
                                          start + (size_t)run * (size_t)step, length,
                                          row + (ptrdiff_t)run * spacing));
        for (int x = 0; x < field.width; x += LANES) {
            lanes block[LANES];
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++)
                block[lane] =
                    *(const lanes *)(row + (ptrdiff_t)int_min(lane, count - 1) * spacing + x);
            lanes_transpose(block);
            struct complex_lanes *to = field.values + y * field.pitch + x;
#pragma GCC unroll 8
            for (int i = 0; i < LANES; i++)
                *(image ? &to[i].im : &to[i].re) = block[i];
        }
    }
}

/* Takes out the value, and leaves 0 in both images where either has NaN. Gives -1 for the others.
 */
SHARED_INLINE void deviate(struct complex_lanes *value, const struct complex_lanes *level,
                           bool has_gaps, lane_bits *counts)
{
    lanes re = value->re - level->re, im = value->im - level->im;
    *counts = has_gaps ? re + im <= INFINITY : ~(lane_bits){0};
    *value =
        (struct complex_lanes){(lanes)((lane_bits)re & *counts), (lanes)((lane_bits)im & *counts)};
}

/* A pixel of each window that counts, if it has one. */
SHARED_INLINE void find_guess(struct field_of_lanes field, struct complex_lanes *guess)
{
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 1; isnan(guess->re[lane] + guess->im[lane]) && i < field.height * field.width;
             i++) {
            const struct complex_lanes *next =
                field.values + i / field.width * field.pitch + i % field.width;
            guess->re[lane] = next->re[lane];
            guess->im[lane] = next->im[lane];
        }
}

/* Takes out the means. The deviations are summed from a first guess of each, so that a constant
 * window comes out as exactly 0. Sums go by rows, which keeps the chains of additions short. */
SHARED_INLINE void centre(struct field_of_lanes field, bool has_gaps,
                          struct window_moments *moments)
{
    struct complex_lanes mean = field.values[0], sum = {0}, energy = {0};
    lane_bits counted = {0}, counts;
    if (has_gaps)
        find_guess(field, &mean);
    for (int y = 0; y < field.height; y++) {
        struct complex_lanes part = {0};
        for (int x = 0; x < field.width; x++) {
            struct complex_lanes value = field.values[y * field.pitch + x];
            deviate(&value, &mean, has_gaps, &counts);
            part = (struct complex_lanes){part.re + value.re, part.im + value.im};
            counted -= counts;
        }
        sum = (struct complex_lanes){sum.re + part.re, sum.im + part.im};
    }
    lanes count = __builtin_convertvector(counted, lanes);
    mean = (struct complex_lanes){mean.re + sum.re / count, mean.im + sum.im / count};
    for (int y = 0; y < field.height; y++) {
        struct complex_lanes part = {0}, *row = field.values + y * field.pitch;
        for (int x = 0; x < field.width; x++) {
            deviate(&row[x], &mean, has_gaps, &counts);
            part = (struct complex_lanes){part.re + row[x].re * row[x].re,
                                          part.im + row[x].im * row[x].im};
        }
        energy = (struct complex_lanes){energy.re + part.re, energy.im + part.im};
    }
    for (int lane = 0; lane < LANES; lane++)
        moments[lane] = (struct window_moments){
            count[lane], {mean.re[lane], mean.im[lane]}, {energy.re[lane], energy.im[lane]}};
}

/* Gives each image an energy of 1, and transforms the field. */
SIMD_CLONES static void transform(const struct abreast *abreast, struct field_of_lanes field,
                                  bool has_gaps, uint32_t *statuses)
{
    struct window_moments moments[LANES];
    if (has_gaps)
        centre(field, true, moments);
    else
        centre(field, false, moments);
    struct complex_lanes scale = {0};
    for (int lane = 0; lane < LANES; lane++) {
        statuses[lane] = window_status(&moments[lane], (size_t)field.height * (size_t)field.width);
        scale.re[lane] = statuses[lane] ? 0 : 1 / sqrtf(moments[lane].energies[0]);
        scale.im[lane] = statuses[lane] ? 0 : 1 / sqrtf(moments[lane].energies[1]);
    }
    for (int y = 0; y < field.height; y++) {
        struct complex_lanes *row = field.values + y * field.pitch;
        for (int x = 0; x < field.width; x++)
            row[x] = (struct complex_lanes){row[x].re * scale.re, row[x].im * scale.im};
        lanes_fft_run(&abreast->along_x, row, 1);
    }
    for (int x = 0; x < field.width; x++)
        lanes_fft_run(&abreast->along_y, field.values + x, field.pitch);
}

/* The plane is the forward transform of cross_spectrum's conjugate. It is real, so half of the rows
 * tell the others, and two columns share a transform. */
SIMD_CLONES static void transform_back(const struct abreast *abreast, struct field_of_lanes field,
                                       lanes *plane)
{
    struct complex_lanes line[LANES_FFT_LONGEST];
    for (int y = 0; 2 * y <= field.height; y++) {
        struct complex_lanes *row = field.values + y * field.pitch;
        const struct complex_lanes *far = field.values + (y ? field.height - y : 0) * field.pitch;
        for (int x = 0; x < field.width; x++) {
            struct complex_lanes own = row[x], opposite = far[x ? field.width - x : 0];
            line[x].re = 2 * (own.re * opposite.im + own.im * opposite.re);
            line[x].im = (own.re * own.re + own.im * own.im) -
                         (opposite.re * opposite.re + opposite.im * opposite.im);
        }
        lanes_fft_run(&abreast->along_x, line, 1);
        memcpy(row, line, (size_t)field.width * sizeof *line);
    }
    for (int x = 0; x < field.width; x += 2) {
        for (int y = 0; 2 * y <= field.height; y++) {
            const struct complex_lanes *two = field.values + y * field.pitch + x;
            line[y ? field.height - y : 0] =
                (struct complex_lanes){two[0].re + two[1].im, two[1].re - two[0].im};
            line[y] = (struct complex_lanes){two[0].re - two[1].im, two[1].re + two[0].im};
        }
        lanes_fft_run(&abreast->along_y, line, 1);
        for (int y = 0; y < field.height; y++) {
            plane[y * field.pitch + x] = line[y].re;
            plane[y * field.pitch + x + 1] = line[y].im;
        }
    }
}

SHARED_INLINE float *row_of(struct field_of_lanes field, lanes *plane, int y)
{
    return (float *)(plane + (y < 0 ? field.height - 1 : y == field.height ? 0 : y) * field.pitch);
}

/* Sets each peak's place: the first of its greatest values. */
SIMD_CLONES static void find_tops(struct field_of_lanes field, lanes *plane,
                                  struct plane_peak *peaks)
{
    float tops[MOST_ROW_FLOATS];
    int rows[MOST_ROW_FLOATS], floats = field.width * LANES;
    memcpy(tops, plane, (size_t)floats * sizeof *tops);
    memset(rows, 0, (size_t)floats * sizeof *rows);
    for (int y = 1; y < field.height; y++) {
        const float *row = row_of(field, plane, y);
#pragma omp simd
        for (int i = 0; i < floats; i++) {
            rows[i] = int_max(rows[i], y & -(row[i] > tops[i]));
            tops[i] = float_max(row[i], tops[i]);
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        int best = lane;
        for (int i = lane + LANES; i < floats; i += LANES)
            if (tops[i] > tops[best] || (tops[i] == tops[best] && rows[i] < rows[best]))
                best = i;
        peaks[lane] = (struct plane_peak){point_make(0, rows[best], best / LANES), tops[best]};
    }
}

/* The tops must be infinite by now, so that what touches them is no peak. */
SIMD_CLONES static void find_runners_up(struct field_of_lanes field, lanes *plane,
                                        struct plane_peak *peaks)
{
    float most[MOST_ROW_FLOATS], bordered[MOST_ROW_FLOATS + 2 * LANES], *near = bordered + LANES;
    int floats = field.width * LANES;
    /* A peak below zero gives the largest ratio whatever its height. */
    memset(most, 0, (size_t)floats * sizeof *most);
    for (int y = 0; y < field.height; y++) {
        const float *up = row_of(field, plane, y - 1), *row = row_of(field, plane, y),
                    *down = row_of(field, plane, y + 1);
#pragma omp simd
        for (int i = 0; i < floats; i++)
            near[i] = float_max(row[i], float_max(up[i], down[i]));
        memcpy(near - LANES, near + floats - LANES, sizeof(lanes));
        memcpy(near + floats, near, sizeof(lanes));
#pragma omp simd
        for (int i = 0; i < floats; i++) {
            float around = float_max(near[i], float_max(near[i - LANES], near[i + LANES]));
            most[i] = float_max(most[i], (row[i] >= around) & (around < INFINITY) ? around : 0);
        }
    }
    for (int i = 0; i < floats; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            peaks[lane].runner_up = float_max(most[i + lane], peaks[lane].runner_up);
}

bool abreast_open(struct abreast *abreast, const struct correlate_problem *problem,
                  const struct kernel_site *site)
{
    int height = problem->window.size[AXIS_Y], width = problem->window.size[AXIS_X];
    if (problem->axis_count != 2 || problem->is_ensemble || !lanes_fft_suits(height) ||
        !lanes_fft_suits(width))
        return false;
    lanes_fft_plan(&abreast->along_y, height);
    lanes_fft_plan(&abreast->along_x, width);
    size_t threads = (size_t)site->crew->size, cells = (size_t)height * (size_t)(width + 1);
    arena_reserve(site->arena, &abreast->fields, threads, cells * sizeof(struct complex_lanes));
    arena_reserve(site->arena, &abreast->planes, threads, cells * sizeof(lanes));
    return true;
}

void abreast_correlate(const struct abreast *abreast, const struct correlate_arguments *own,
                       size_t pair, struct point node, int count, int thread,
                       struct vector *vectors)
{
    struct shape window = own->grid.window;
    struct field_of_lanes field = {block_at(&abreast->fields, (size_t)thread), window.size[AXIS_Y],
                                   window.size[AXIS_X], window.size[AXIS_X] + 1};
    lanes *plane = block_at(&abreast->planes, (size_t)thread);
    for (int image = 0; image < 2; image++)
        load_image(own, image, window_start(own, image, pair, node), count, field);
    uint32_t statuses[LANES];
    transform(abreast, field, own->images.type == PIXEL_F32, statuses);
    transform_back(abreast, field, plane);

    struct plane_peak peaks[LANES];
    find_tops(field, plane, peaks);
    for (int lane = 0; lane < LANES; lane++) {
        struct plane_peak *peak = &peaks[lane];
        for (int i = 0; i < 4; i++) {
            struct point at = peak_neighbour(window, peak->at, AXIS_Y + i / 2, i % 2);
            peak->beside[AXIS_Y + i / 2][i % 2] =
                plane[at.at[AXIS_Y] * field.pitch + at.at[AXIS_X]][lane];
        }
        plane[peak->at.at[AXIS_Y] * field.pitch + peak->at.at[AXIS_X]][lane] = INFINITY;
    }
    find_runners_up(field, plane, peaks);
    for (int lane = 0; lane < count; lane++)
        vectors[lane] = statuses[lane] ? vector_unmeasured(statuses[lane])
                                       : peak_vector(window, 2, &peaks[lane],
                                                     0.25F / (float)shape_volume(window));
}
