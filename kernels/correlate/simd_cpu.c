#include "base/fused.h"

#include "correlate/simd.h"

#include "base/simd.h"
#include "common/lanes.h"
#include "correlate/simd_field.h"

/* Of the pixels that count, less one of them. So a constant window comes out as exactly 0. */
struct first_sums {
    struct complex_lanes guess, values, squares;
    float count[FFT_LANES];
};

/* In whole blocks, of which the last overlaps, since the compiler's own last few are slow. */
SHARED_INLINE void convert_run(const void *pixels, enum pixel_type type, size_t first, int length,
                               float *run)
{
    enum { BLOCK = 64 };
    for (int x = 0; length < BLOCK && x < length; x++)
        run[x] = pixel_load_float(pixels, type, first + (size_t)x);
    for (int done = 0; length >= BLOCK && done < length; done += BLOCK) {
        size_t start = (size_t)int_min(done, length - BLOCK);
#pragma omp simd
        for (size_t x = 0; x < BLOCK; x++)
            run[start + x] = pixel_load_float(pixels, type, first + start + x);
    }
}

/* Spare lanes repeat the last window. */
SIMD_CLONES static void load_row(const struct correlate_arguments *own, int image, size_t start,
                                 int count, struct complex_lanes *row)
{
    int width = own->grid.window.size[AXIS_X], step = own->grid.step.size[AXIS_X],
        spacing = int_min(step, width);
    int runs = step > spacing ? count : 1, length = (count - runs) * spacing + width;
    float pixels[MAX_ROW_FLOATS];
    for (int run = 0; run < runs; run++)
        WITH_WORKING_TYPE(own->images.type, type,
                          convert_run(own->images.pixels[image], type,
                                      start + (size_t)run * (size_t)step, length,
                                      pixels + (ptrdiff_t)run * spacing));
    /* The processor does not foresee the next windows' pixels, since it sees so little of each row.
     */
    size_t size = pixel_size(own->images.type);
    if (runs == 1)
        simd_prefetch(own->images.pixels[image], (start + (size_t)length) * size,
                      (size_t)length * size);
    for (int first = 0; first < FFT_LANES; first += LANES)
        for (int x = 0; x < width; x += LANES) {
            lanes block[LANES];
#pragma GCC unroll 8
            for (int i = 0; i < LANES; i++)
                block[i] = *(const lanes *)(pixels +
                                            (ptrdiff_t)int_min(first + i, count - 1) * spacing + x);
            lanes_transpose(block);
#pragma GCC unroll 8
            for (int i = 0; i < LANES; i++)
                *(lanes *)((image ? row[x + i].im : row[x + i].re) + first) = block[i];
        }
}

SHARED_INLINE void add_to_sums(const struct complex_lanes *restrict row, int width, bool has_gaps,
                               struct first_sums *restrict sums)
{
    for (int first = 0; first < width; first += LANES)
#pragma omp simd
        for (int lane = 0; lane < FFT_LANES; lane++) {
            float guess_re = sums->guess.re[lane], guess_im = sums->guess.im[lane],
                  count = sums->count[lane];
            float sum_re = 0, sum_im = 0, squares_re = 0, squares_im = 0;
            UNROLLED
            for (int x = 0; x < LANES; x++) {
                float re = row[first + x].re[lane], im = row[first + x].im[lane];
                uint32_t counts = has_gaps ? 0 - (uint32_t)!isnan(re + im) : UINT32_MAX;
                guess_re = has_gaps && count == 0 ? re : guess_re;
                guess_im = has_gaps && count == 0 ? im : guess_im;
                re = float_masked(re - guess_re, counts);
                im = float_masked(im - guess_im, counts);
                if (has_gaps)
                    count += float_masked(1, counts);
                sum_re += re;
                sum_im += im;
                squares_re += re * re;
                squares_im += im * im;
            }
            sums->count[lane] = has_gaps ? count : count + LANES;
            lane_store(&sums->guess, lane, guess_re, guess_im);
            lane_store(&sums->values, lane, sums->values.re[lane] + sum_re,
                       sums->values.im[lane] + sum_im);
            lane_store(&sums->squares, lane, sums->squares.re[lane] + squares_re,
                       sums->squares.im[lane] + squares_im);
        }
}

/* Takes out the means, scales, leaves 0 where either image has NaN, and adds up the squares and
 * the fourth powers. */
SHARED_INLINE void centre_row(struct complex_lanes *restrict row, int width, bool has_gaps,
                              const struct complex_lanes *mean, const struct complex_lanes *scale,
                              struct complex_lanes *energy, struct complex_lanes *fourths)
{
    for (int first = 0; first < width; first += LANES)
#pragma omp simd
        for (int lane = 0; lane < FFT_LANES; lane++) {
            float mean_re = mean->re[lane], mean_im = mean->im[lane], scale_re = scale->re[lane],
                  scale_im = scale->im[lane];
            float squares_re = 0, squares_im = 0, fourths_re = 0, fourths_im = 0;
            UNROLLED
            for (int x = 0; x < LANES; x++) {
                float re = (row[first + x].re[lane] - mean_re) * scale_re,
                      im = (row[first + x].im[lane] - mean_im) * scale_im;
                uint32_t counts = has_gaps ? 0 - (uint32_t)!isnan(re + im) : UINT32_MAX;
                row[first + x].re[lane] = re = float_masked(re, counts);
                row[first + x].im[lane] = im = float_masked(im, counts);
                squares_re += re * re;
                squares_im += im * im;
                fourths_re += (re * re) * (re * re);
                fourths_im += (im * im) * (im * im);
            }
            lane_store(energy, lane, energy->re[lane] + squares_re, energy->im[lane] + squares_im);
            lane_store(fourths, lane, fourths->re[lane] + fourths_re,
                       fourths->im[lane] + fourths_im);
        }
}

/* In one transform, the rounding of a much stronger image would drown the other. This makes their
 * energies about 1; being a difference of sums, it is not exact. */
SHARED_INLINE float rough_scale(float values, float squares, float count)
{
    float energy = float_max(squares - values * (values / count), squares / (2 * count));
    return energy > 1e-30F ? 1 / sqrtf(energy) : 1;
}

/* Loads and transforms the windows. Gives the status of each, and the scale and the share that
 * peak_vector takes. */
SHARED_INLINE void transform_windows(const struct simd_windows *simd,
                                     const struct correlate_arguments *own, const size_t *starts,
                                     int count, struct field_of_lanes field, bool has_gaps,
                                     uint32_t *statuses, float *scales, float *shares)
{
    struct first_sums sums = {0};
    for (int y = 0; y < field.height; y++) {
        struct complex_lanes *row = field_row(field, y);
        for (int image = 0; image < 2; image++)
            load_row(own, image,
                     starts[image] + shape_index(own->images.region.shape, point_make(0, y, 0)),
                     count, row);
        if (y == 0)
            sums.guess = row[0];
        add_to_sums(row, field.width, has_gaps, &sums);
    }
    struct complex_lanes mean, scale, energy = {0}, fourths = {0};
#pragma omp simd
    for (int lane = 0; lane < FFT_LANES; lane++) {
        float pixels = sums.count[lane];
        lane_store(&mean, lane, sums.guess.re[lane] + sums.values.re[lane] / pixels,
                   sums.guess.im[lane] + sums.values.im[lane] / pixels);
        lane_store(&scale, lane, rough_scale(sums.values.re[lane], sums.squares.re[lane], pixels),
                   rough_scale(sums.values.im[lane], sums.squares.im[lane], pixels));
    }
    for (int y = 0; y < field.height; y++) {
        centre_row(field_row(field, y), field.width, has_gaps, &mean, &scale, &energy, &fourths);
        lanes_fft_row(&simd->along_x, field_row(field, y));
    }
    for (int x = 0; x < field.width; x++)
        lanes_fft_column(&simd->along_y, field.values + x);
    size_t pixels = shape_volume(own->grid.window);
    for (int lane = 0; lane < count; lane++) {
        struct window_moments moments = {sums.count[lane],
                                         {mean.re[lane], mean.im[lane]},
                                         {energy.re[lane] / scale.re[lane] / scale.re[lane],
                                          energy.im[lane] / scale.im[lane] / scale.im[lane]}};
        statuses[lane] = window_status(&moments, pixels);
        scales[lane] = 0.25F / (float)pixels / sqrtf(energy.re[lane] * energy.im[lane]);
        shares[lane] = counting_share(sums.count[lane], (float[]){energy.re[lane], energy.im[lane]},
                                      (float[]){fourths.re[lane], fourths.im[lane]});
    }
}

/* The plane is the forward transform of cross_spectrum's conjugate. It is real, so half of the rows
 * tell the others, and two columns share a transform. */
SIMD_CLONES static void transform_back(const struct simd_windows *simd, struct field_of_lanes field)
{
    struct complex_lanes line[LANES_FFT_LONGEST];
    for (int y = 0; 2 * y <= field.height; y++) {
        struct complex_lanes *row = field_row(field, y);
        const struct complex_lanes *far = field_row(field, y ? field.height - y : 0);
        /* A row that is its own opposite would be overwritten while it is read. */
        if (far == row)
            far = memcpy(line, row, (size_t)field.width * sizeof *line);
        for (int x = 0; x < field.width; x++) {
            const struct complex_lanes *opposite = far + (x ? field.width - x : 0);
#pragma GCC ivdep
            for (int lane = 0; lane < FFT_LANES; lane++) {
                struct complex_float cross =
                    cross_spectrum(lane_load(row + x, lane), lane_load(opposite, lane));
                lane_store(row + x, lane, cross.re, -cross.im);
            }
        }
        lanes_fft_row(&simd->along_x, row);
    }
    for (int x = 0; x < field.width; x += 2) {
        for (int y = 0; 2 * y <= field.height; y++) {
            const struct complex_lanes *two = field_row(field, y) + x;
            struct complex_lanes *far = line + (y ? field.height - y : 0);
#pragma omp simd
            for (int lane = 0; lane < FFT_LANES; lane++) {
                lane_store(far, lane, two[0].re[lane] + two[1].im[lane],
                           two[1].re[lane] - two[0].im[lane]);
                lane_store(line + y, lane, two[0].re[lane] - two[1].im[lane],
                           two[1].re[lane] + two[0].im[lane]);
            }
        }
        lanes_fft_row(&simd->along_y, line);
        for (int y = 0; y < field.height; y++)
            field_row(field, y)[x / 2] = line[y];
    }
}

bool simd_windows_open(struct simd_windows *simd, const struct correlate_problem *problem,
                       const struct kernel_site *site)
{
    int height = problem->window.size[AXIS_Y], width = problem->window.size[AXIS_X];
    if (problem->axis_count != 2 || problem->is_ensemble || !lanes_fft_suits(height) ||
        !lanes_fft_suits(width))
        return false;
    lanes_fft_plan(&simd->along_y, height);
    lanes_fft_plan(&simd->along_x, width);
    arena_reserve(site->arena, &simd->fields, (size_t)site->pool->computing,
                  (size_t)height * LANES_FFT_PITCH * sizeof(struct complex_lanes));
    return true;
}

SIMD_CLONES void simd_windows_correlate(const struct simd_windows *simd,
                                        const struct correlate_arguments *own, size_t pair,
                                        struct point node, int count, int thread,
                                        struct vector *vectors)
{
    uint32_t wanted = 0;
    for (int lane = 0; lane < count; lane++)
        wanted |=
            (uint32_t)!window_has_converged(own, pair, point_add(node, point_make(0, 0, lane)))
            << lane;
    if (!wanted)
        return;
    struct shape window = own->grid.window;
    struct field_of_lanes field = {block_at(&simd->fields, (size_t)thread), window.size[AXIS_Y],
                                   window.size[AXIS_X]};
    size_t starts[] = {window_start(&own->images, &own->grid, 0, pair, node),
                       window_start(&own->images, &own->grid, 1, pair, node)};
    uint32_t statuses[FFT_LANES];
    float scales[FFT_LANES], shares[FFT_LANES];
    if (own->images.type == PIXEL_F32)
        transform_windows(simd, own, starts, count, field, true, statuses, scales, shares);
    else
        transform_windows(simd, own, starts, count, field, false, statuses, scales, shares);
    transform_back(simd, field);

    struct plane_peak peaks[FFT_LANES];
    simd_windows_search(field, count, own->judges, peaks);
    for (int lane = 0; lane < count; lane++)
        if (wanted >> lane & 1)
            vectors[lane] = statuses[lane]
                                ? vector_unmeasured(statuses[lane])
                                : peak_vector(window, 2, &peaks[lane], scales[lane], shares[lane]);
}
