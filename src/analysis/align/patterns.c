/* Offsets and gains of rows, columns and pixels. Unlike a specimen they are white, so the fastest
 * waves that the earlier and the later frames share give them away. */
#include <stdlib.h>

#include "analysis/align/survey.h"
#include "common/peak_fit.h"

/* Of the specimen's slopes. */
#define LEAST_PATTERN_SHARE 0.02

/* In standard deviations of chance. */
#define SURE_PATTERN 4

/* A sharp specimen has some of the fastest waves too, but over this many times as much of those
 * that are a quarter slower. */
#define MOST_COLOUR 1.3

/* In pixels. Copies of the specimen that are closer together are one, which the filter allows for.
 */
#define LEAST_COPY_DISTANCE 2

enum { MIDDLE_RING = HIGH_RING * 2 / 3 };

/* Sums over each ring, of the mean of two halves and of half their difference. */
struct ring_sums {
    double bins[RINGS + 1], means[RINGS + 1], differences[RINGS + 1];
};

struct band {
    double bins, mean, shared;
};

static struct band band_of(const struct ring_sums *sums, int first, int end)
{
    struct band band = {0};
    for (int ring = first; ring < end; ring++) {
        band.bins += sums->bins[ring];
        band.mean += sums->means[ring];
        band.shared += sums->means[ring] - sums->differences[ring];
    }
    return (struct band){band.bins, band.mean / band.bins, band.shared / band.bins};
}

/* `share` of the bins are independent. `least_slopes` is in the mean square of the frames' slopes.
 */
static bool has_white_pattern(const struct ring_sums *sums, double share, double least_slopes)
{
    struct band high = band_of(sums, HIGH_RING, NYQUIST_RING),
                middle = band_of(sums, MIDDLE_RING, HIGH_RING);
    double slopes = 0, chance = 1 / sqrt(share * high.bins);
    for (int ring = 0; ring < RINGS; ring++)
        slopes += slope_weight(ring_radians(ring)) * sums->bins[ring];
    /* Taking out a pattern puts the mean's noise in its place, so it must be the stronger. */
    return high.shared > (high.mean - high.shared) * (1 + SURE_PATTERN * chance) &&
           fabs(log(middle.shared / high.shared)) < log(MOST_COLOUR) + 3 * M_SQRT2 * chance &&
           high.shared * slopes / band_of(sums, 0, RINGS).bins > least_slopes;
}

static int ring_of_bin(struct shape shape, size_t bin)
{
    struct point at = shape_point(shape, bin);
    double squares = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double cycles = circular_lag(at.at[axis], shape.size[axis]) / (double)shape.size[axis];
        squares += cycles * cycles;
    }
    return ring_of(2 * M_PI * sqrt(squares));
}

/* Leaves the spectrum of `(a + sign * b) / 2` in `values`. */
static struct error *sum_rings(struct shape shape, const float *a, const float *b, double sign,
                               struct complex_double *values, double *powers)
{
    size_t count = shape_volume(shape);
    for (size_t i = 0; i < count; i++)
        values[i] = complex_make((a[i] + sign * b[i]) / 2, 0);
    struct error *error = fft_transform(values, shape, FFT_FORWARD);
    for (size_t i = 0; !error && i < count; i++)
        powers[ring_of_bin(shape, i)] +=
            (values[i].re * values[i].re + values[i].im * values[i].im) / (double)count;
    return error;
}

/* The share of a wave of the mean that leaves nothing to pull either way, from the powers of the
 * pattern, and of the specimen in the mean and in a frame. If those two are equal it is Wiener's.
 */
static double share_to_take(double pattern, double in_mean, double in_frame)
{
    double middle = 2 * pattern + in_frame;
    return 2 * pattern /
           (middle + sqrt(fmax(middle * middle - 4 * pattern * (pattern + in_mean), 0)));
}

/* If the two halves share a white pattern, that takes the first one's place. A filter like Wiener's
 * takes it from their mean. `frames` are the spectra of what they are the means of, or NULL. */
static struct error *find_white_part(struct shape shape, const struct spectra *frames,
                                     double least_slopes, float *halves, bool *is_found)
{
    size_t count = shape_volume(shape);
    struct complex_double *values = calloc(count, sizeof *values);
    if (!values)
        return error_out_of_memory();
    struct ring_sums sums = {0};
    for (size_t i = 0; i < count; i++)
        sums.bins[ring_of_bin(shape, i)]++;
    struct error *error = sum_rings(shape, halves, halves + count, -1, values, sums.differences);
    if (!error)
        error = sum_rings(shape, halves, halves + count, 1, values, sums.means);
    *is_found = !error && has_white_pattern(&sums, 0.5, least_slopes);
    double floor = band_of(&sums, MIDDLE_RING, NYQUIST_RING).mean, weights[RINGS] = {0};
    for (int ring = 0; *is_found && ring < RINGS; ring++) {
        double power = sums.means[ring] / fmax(sums.bins[ring], 1);
        bool has_specimen = power > floor * (1 + SURE_PATTERN / sqrt(fmax(sums.bins[ring], 1) / 2));
        double in_frame = frames ? spectra_signal(frames, ring, frames->floor) : 0;
        double in_mean = has_specimen || in_frame > 0 ? fmax(power - floor, 0) : 0;
        weights[ring] = share_to_take(floor, in_mean, fmax(in_mean, in_frame)) / (double)count;
    }
    for (size_t i = 0; *is_found && i < count; i++)
        values[i] =
            complex_multiply(values[i], complex_make(i ? weights[ring_of_bin(shape, i)] : 0, 0));
    if (*is_found)
        error = fft_transform(values, shape, FFT_BACKWARD);
    for (size_t i = 0; *is_found && i < count; i++)
        halves[i] = (float)values[i].re;
    free(values);
    return error;
}

/* `pattern` may lie in the survey's halves, which are then made anew. */
static struct error *keep_pattern(struct survey *survey, const float *pattern, unsigned kind)
{
    struct align_plan *plan = survey->plan;
    if (!plan->pattern)
        plan->filtering.pattern = plan->pattern = calloc(survey->pixels, sizeof *plan->pattern);
    if (!plan->pattern)
        return error_out_of_memory();
    for (size_t i = 0; i < survey->pixels; i++)
        plan->pattern[i] += pattern[i];
    plan->found |= kind;
    survey_subtract(survey, pattern);
    return NULL;
}

static float less_glow(const struct survey *survey, size_t half, size_t pixel)
{
    return (float)survey->valid[pixel] *
           (survey->halves[half * survey->pixels + pixel] - survey->glow.image[pixel]);
}

/* Of each half, and of the valid pixels. */
enum { PROFILES = 3 };

struct profiling {
    const struct survey *survey;
    int axis;
    float *profiles;
};

/* A task's columns, rows or planes. */
static size_t lines_at_once(int axis)
{
    return axis == AXIS_X ? 64 : axis == AXIS_Y ? 16 : 1;
}

static void sum_columns(const struct survey *survey, size_t first, size_t end, float *profiles)
{
    size_t width = (size_t)survey->shape.size[AXIS_X];
    for (size_t start = 0; start < survey->pixels; start += width)
#pragma omp simd
        for (size_t x = first; x < end; x++) {
            profiles[x] += less_glow(survey, 0, start + x);
            profiles[width + x] += less_glow(survey, 1, start + x);
            profiles[2 * width + x] += (float)survey->valid[start + x];
        }
}

static void sum_line(const struct survey *survey, int axis, size_t line, float *profiles)
{
    struct line_layout layout = line_layout_of(survey->shape, axis);
    size_t width = (size_t)survey->shape.size[AXIS_X];
    for (size_t outer = 0; outer < layout.outer; outer++)
        for (size_t inner = 0; inner < layout.inner; inner += width) {
            size_t start = (outer * layout.side + line) * layout.inner + inner;
            float sums[PROFILES] = {0};
            for (size_t i = start; i < start + width; i++) {
                sums[0] += less_glow(survey, 0, i);
                sums[1] += less_glow(survey, 1, i);
                sums[2] += (float)survey->valid[i];
            }
            for (size_t k = 0; k < PROFILES; k++)
                profiles[k * layout.side + line] += sums[k];
        }
}

static struct error *sum_lines(void *context, size_t task, int thread)
{
    (void)thread;
    const struct profiling *work = context;
    size_t first = task * lines_at_once(work->axis);
    size_t end =
        size_min(first + lines_at_once(work->axis), (size_t)work->survey->shape.size[work->axis]);
    if (work->axis == AXIS_X)
        sum_columns(work->survey, first, end, work->profiles);
    for (size_t line = first; work->axis != AXIS_X && line < end; line++)
        sum_line(work->survey, work->axis, line, work->profiles);
    return NULL;
}

/* Of each half along an axis, and then room for their counts. */
static void take_profiles(const struct survey *survey, int axis, float *profiles)
{
    size_t side = (size_t)survey->shape.size[axis];
    survey_share(survey, survey->pixels, sum_lines, &(struct profiling){survey, axis, profiles},
                 size_divide_up(side, lines_at_once(axis)));
    for (size_t i = 0; i < 2 * side; i++)
        profiles[i] /= fmaxf(profiles[2 * side + i % side], 1);
}

/* A profile has too few waves to tell the offsets from the specimen well. So each frame loses its
 * own, and nothing is left behind, unless the specimen has no texture and may be all in it. */
static struct error *remove_lines(struct survey *survey, int axis)
{
    int side = survey->shape.size[axis];
    float *profiles = calloc(PROFILES * (size_t)side, sizeof *profiles);
    if (!profiles)
        return error_out_of_memory();
    take_profiles(survey, axis, profiles);
    /* A pattern of pixels shows in a profile too, with about a quarter of these slopes. */
    double of_pixels = 2 * slope_weight(1) * survey->spectra.floor * side / (double)survey->pixels;
    double least_slopes =
        fmax(LEAST_PATTERN_SHARE * spectra_slope_energy(&survey->spectra), of_pixels);
    bool is_found = false, has_texture = false;
    struct error *error =
        find_white_part((struct shape){{1, 1, side}}, NULL, least_slopes, profiles, &is_found);
    if (!error && is_found)
        error = spectra_find_texture(&survey->spectra, survey->count, &has_texture);
    for (size_t i = 0; is_found && !has_texture && i < survey->pixels; i++)
        survey->halves[i] = profiles[shape_point(survey->shape, i).at[axis]];
    free(profiles);
    if (error || !is_found)
        return error;
    return has_texture ? survey_level_lines(survey, axis)
                       : keep_pattern(survey, survey->halves, FOUND_LINES);
}

struct error *lines_remove(struct survey *survey)
{
    struct error *error = NULL;
    for (int axis = AXIS_COUNT - survey->axis_count;
         !error && survey->count >= LEAST_PATTERN_FRAMES && axis < AXIS_COUNT; axis++)
        error = remove_lines(survey, axis);
    return error;
}

/* The spectra of the middle spare most runs the transforms of whole frames. */
static bool middle_has_pattern(const struct spectra *spectra, double least_slopes)
{
    struct ring_sums sums = {0};
    const struct complex_float *mean = spectrum_of(spectra, spectra->count);
    for (size_t bin = 0; bin < spectra->bins; bin++) {
        double power = mean[bin].re * mean[bin].re + mean[bin].im * mean[bin].im;
        sums.bins[spectra->rings[bin]]++;
        sums.means[spectra->rings[bin]] += power;
        sums.differences[spectra->rings[bin]] +=
            (spectra->power[bin] - power) / (double)(spectra->count - 1);
    }
    return has_white_pattern(&sums, spectra->independent_share, least_slopes);
}

/* Adds `weight` times from(x + lag) to to(x), where both exist. Without `from` it adds the weight.
 */
static void add_shifted(struct shape shape, const float *from, struct point lag, float weight,
                        float *to)
{
    for (size_t row = 0; row < shape_rows(shape); row++, to += shape.size[AXIS_X]) {
        struct row_span span =
            row_span_of(shape, point_add(shape_row_start(shape, row), lag), shape.size[AXIS_X]);
        for (int x = span.begin; x < span.end; x++)
            to[x] += weight * (from ? from[span.index + (size_t)(x - span.begin)] : 1);
    }
}

/* The mean held a faint copy of the specimen for each frame, and each would pull on the shifts.
 * With the pattern gone they can be placed, and given back. `images` is room for two. */
static struct error *restore_copies(struct survey *survey, float *images)
{
    size_t pixels = survey->pixels;
    float *specimen = images + pixels, *counts = images, share = 1 / (float)survey->count;
    struct point backs[SURVEY_FRAMES];
    double squares = 0;
    memset(images, 0, 2 * pixels * sizeof *images);
    for (size_t frame = 0; frame < survey->count; frame++) {
        struct pair_shift pair = {survey->count / 2, frame};
        spectra_correlate(&survey->spectra, 1, false, &pair);
        if (!pair.is_found)
            return NULL;
        struct point lag;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            backs[frame].at[axis] = -(lag.at[axis] = (int)rint(pair.shift[axis]));
            squares += share * pair.shift[axis] * pair.shift[axis];
        }
        add_shifted(survey->shape, survey_frame(survey, frame), lag, 1, specimen);
        add_shifted(survey->shape, survey->glow.image, lag, -1, specimen);
        add_shifted(survey->shape, NULL, lag, 1, counts);
    }
    if (squares < LEAST_COPY_DISTANCE * LEAST_COPY_DISTANCE)
        return NULL;
    for (size_t i = 0; i < pixels; i++) {
        specimen[i] /= counts[i];
        images[i] = (less_glow(survey, 0, i) + less_glow(survey, 1, i)) / 2;
    }
    for (size_t frame = 0; frame < survey->count; frame++)
        add_shifted(survey->shape, specimen, backs[frame], -share, images);
    return keep_pattern(survey, images, FOUND_PIXELS);
}

struct error *pixel_pattern_remove(struct survey *survey)
{
    double least_slopes = LEAST_PATTERN_SHARE * spectra_slope_energy(&survey->spectra);
    bool is_found =
        survey->count >= LEAST_PATTERN_FRAMES && middle_has_pattern(&survey->spectra, least_slopes);
    /* The pattern is the same in every frame, and so is its chance of seeming to be texture. */
    struct error *error = is_found ? spectra_find_texture(&survey->spectra, 1, &is_found) : NULL;
    if (error || !is_found)
        return error;
    float *halves = calloc(2 * survey->pixels, sizeof *halves);
    if (!halves)
        return error_out_of_memory();
    for (size_t i = 0; i < 2 * survey->pixels; i++)
        halves[i] = less_glow(survey, i / survey->pixels, i % survey->pixels);
    error = find_white_part(survey->shape, &survey->spectra, least_slopes, halves, &is_found);
    if (!error && is_found)
        error = keep_pattern(survey, halves, FOUND_PIXELS);
    if (!error && is_found)
        error = restore_copies(survey, halves);
    free(halves);
    return error;
}
