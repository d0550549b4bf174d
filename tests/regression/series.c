#include "regression/series.h"

#include <stdio.h>

#include "common/complex_math.h"
#include "common/fft.h"

enum { REGIONS = 3 };
static const double labels[] = {2, 3, 700, 0, 2};

static struct test_series make_speckle(size_t frames, size_t height, size_t width, double mean,
                                       bool fades, double rate)
{
    struct test_series series = {frames,
                                 height,
                                 width,
                                 height * width,
                                 dataset_make(test_text("%zux%zux%zu", frames, height, width)),
                                 dataset_make(test_text("%zux%zu", height, width)),
                                 test_memory(frames, sizeof(bool))};
    struct random random = test_random(frames);
    double kept = exp(-rate), renewed = sqrt(1 - kept * kept);
    for (size_t pixel = 0; pixel < series.pixels; pixel++) {
        double re = random_normal(&random), im = random_normal(&random);
        series.labels.values[pixel] =
            labels[pixel < 5 ? pixel : (size_t)random_between(&random, 0, 4)];
        for (size_t frame = 0; frame < frames; frame++) {
            re = kept * re + renewed * random_normal(&random);
            im = kept * im + renewed * random_normal(&random);
            double beam = mean * (1 - 0.5 * fades * (double)frame / (double)frames);
            series.images.values[frame * series.pixels + pixel] =
                floor(beam * fmin((re * re + im * im) / 2, 15) + random_uniform(&random));
        }
    }
    return series;
}

struct test_series series_make(size_t frames, size_t height, size_t width, double mean, bool fades)
{
    return make_speckle(frames, height, width, mean, fades, SPECKLE_RATE);
}

struct test_series series_at_rate(size_t frames, size_t height, size_t width, double mean,
                                  double rate)
{
    return make_speckle(frames, height, width, mean, false, rate);
}

void series_store(struct test_series series, hid_t type)
{
    remove("in.h5");
    dataset_store("in.h5", "images", series.images, type);
    dataset_store("in.h5", "labels", series.labels, H5T_NATIVE_UINT16);
}

const double *dynamics_values(const char *name)
{
    return dataset_load("out.h5", test_text("/dynamics/%s", name)).values;
}

struct lag {
    size_t size, blocks; /* frames in a block, and blocks apart */
};

static struct lag *list_lags(struct test_series series, size_t most, bool has_levels, size_t *count)
{
    struct lag *lags = test_memory(series.frames, sizeof *lags);
    most = most ? most : series.frames;
    for (size_t size = 1; size == 1 || (has_levels && size < series.frames); size *= 2)
        for (size_t blocks = size > 1 ? most / 2 + 1 : 1;
             blocks <= most && blocks < series.frames / size; blocks++)
            lags[(*count)++] = (struct lag){size, blocks};
    assert_int_equal(dataset_load("out.h5", "/dynamics/lag").count, *count);
    return lags;
}

/* [frame][frame], or [frame]: sums over a lag's pairs. Returns their number. */
static double sum_pairs(struct test_series series, struct lag lag, const double *products,
                        const double *singles, double sums[3])
{
    double pairs = 0;
    for (size_t j = lag.blocks * lag.size; j < series.frames / lag.size * lag.size; j++)
        for (size_t k = 0; k < lag.size; k++) {
            size_t i = (j / lag.size - lag.blocks) * lag.size + k;
            if (series.is_dead[i] || series.is_dead[j])
                continue;
            pairs++;
            sums[0] += products[j * series.frames + i];
            sums[1] += singles[i];
            sums[2] += singles[j];
        }
    return pairs;
}

/* The mean product of every two rows, over the columns that are chosen; and then each row's mean.
 */
static double *moments_of(const double *values, size_t rows, size_t columns, const double *names,
                          double name)
{
    double *moments = test_memory(rows * rows + rows, sizeof *moments),
           *own = test_memory(rows, sizeof *own), count = 0;
    for (size_t column = 0; column < columns; column++)
        count += names[column] == name;
    for (size_t column = 0; column < columns; column++)
        for (size_t j = 0; names[column] == name && j < rows; j++) {
            own[j] = values[j * columns + column];
            moments[rows * rows + j] += own[j] / count;
            for (size_t i = 0; i <= j; i++)
                moments[j * rows + i] += own[i] * (own[j] / count);
        }
    return moments;
}

void expect_g2(struct test_series series, size_t most, bool has_levels)
{
    size_t count = 0, frames = series.frames;
    const struct lag *lags = list_lags(series, most, has_levels, &count);
    const double *g2 = dynamics_values("g2"), *pairs = dynamics_values("pairs"),
                 *listed = dynamics_values("lag"), *means = dynamics_values("intensity");
    for (size_t region = 0; region < REGIONS; region++) {
        const double *moments = moments_of(series.images.values, frames, series.pixels,
                                           series.labels.values, labels[region]);
        for (size_t row = 0; row < count; row++) {
            double sums[3] = {0}, own_pairs = sum_pairs(series, lags[row], moments,
                                                        moments + frames * frames, sums);
            expect_near(listed[row], (double)(lags[row].size * lags[row].blocks), 0);
            expect_near(pairs[row], own_pairs, 0);
            expect_near(g2[row * REGIONS + region], sums[0] / sums[1] * own_pairs / sums[2],
                        1e-6 * g2[row * REGIONS + region]);
        }
        for (size_t i = 0; i < frames; i++)
            expect_near(means[i * REGIONS + region] / moments[frames * frames + i],
                        series.is_dead[i] ? NAN : 1, 1e-9);
    }
}

void expect_two_time(struct test_series series, size_t block)
{
    size_t side = series.frames / block;
    double *blocks = test_memory(side * series.pixels, sizeof *blocks);
    for (size_t i = 0; i < side * block * series.pixels; i++)
        if (!series.is_dead[i / series.pixels])
            blocks[i / series.pixels / block * series.pixels + i % series.pixels] +=
                series.images.values[i];
    const double *got = dynamics_values("two_time");
    for (size_t region = 0; region < REGIONS; region++) {
        const double *moments = moments_of(blocks, side, series.pixels, series.labels.values,
                                           labels[region]),
                     *means = moments + side * side;
        for (size_t j = 0; j < side; j++)
            for (size_t i = 0; i <= j; i++) {
                double expected = moments[j * side + i] / means[i] / means[j],
                       tolerance = 2e-6 * fabs(expected);
                expect_near(got[(region * side + j) * side + i], expected, tolerance);
                expect_near(got[(region * side + i) * side + j], expected, tolerance);
            }
    }
}

void expect_structure(struct test_series series, size_t most, bool has_levels)
{
    size_t count = 0, frames = series.frames, columns = 2 * series.pixels,
           rings = size_min(series.height, series.width) / 2;
    const struct lag *lags = list_lags(series, most, has_levels, &count);
    double *spectra = test_memory(frames * columns, sizeof *spectra),
           *ring_of = test_memory(columns, sizeof *ring_of);
    for (size_t i = 0; i < frames * series.pixels; i++)
        spectra[2 * i] = series.images.values[i] / sqrt((double)series.pixels);
    for (size_t frame = 0; frame < frames; frame++)
        expect_success(fft_transform(spectra + frame * columns,
                                     (struct shape){{1, (int)series.height, (int)series.width}},
                                     FFT_FORWARD));
    for (size_t i = 0; i < columns; i++) {
        size_t y = i / 2 / series.width, x = i / 2 % series.width;
        ring_of[i] = rint((double)size_min(series.height, series.width) *
                          hypot(remainder((double)y / (double)series.height, 1),
                                remainder((double)x / (double)series.width, 1)));
    }
    const double *got = dynamics_values("structure");
    for (size_t ring = 0; ring < rings; ring++) {
        double *moments = moments_of(spectra, frames, columns, ring_of, (double)ring + 1),
               *powers = moments + frames * frames;
        for (size_t i = 0; i < frames; i++)
            powers[i] = moments[i * frames + i];
        for (size_t row = 0; row < count; row++) {
            double sums[3] = {0}, pairs = sum_pairs(series, lags[row], moments, powers, sums);
            double expected = 2 * (sums[1] + sums[2] - 2 * sums[0]) / pairs;
            expect_near(got[row * rings + ring], expected, 1e-5 * expected);
        }
    }
}
