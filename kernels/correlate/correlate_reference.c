#include <stdlib.h>

#include "correlate/correlate.h"

struct window {
    struct shape shape;
    double *images[2]; /* less their means */
    double *plane;
    float *rounded; /* the plane's coefficients */
    struct window_moments moments;
};

static void load(const struct correlate_arguments *own, size_t pair, struct point node,
                 struct window *window)
{
    size_t pixels = shape_volume(window->shape);
    for (int image = 0; image < 2; image++)
        for (size_t i = 0; i < pixels; i++)
            window->images[image][i] = pixel_load(
                own->images.pixels[image], own->images.type,
                window_start(&own->images, &own->grid, image, pair, node) +
                    shape_index(own->images.region.shape, shape_point(window->shape, i)));
    for (size_t i = 0; i < pixels; i++)
        if (isnan(window->images[0][i] + window->images[1][i]))
            window->images[0][i] = window->images[1][i] = NAN;
    for (int image = 0; image < 2; image++) {
        double *values = window->images[image], count = 0, sum = 0, energy = 0, fourths = 0;
        for (size_t i = 0; i < pixels; i++) {
            count += !isnan(values[i]);
            sum += isnan(values[i]) ? 0 : values[i];
        }
        for (size_t i = 0; i < pixels; i++) {
            values[i] = isnan(values[i]) ? 0 : values[i] - sum / count;
            energy += values[i] * values[i];
            fourths += pow(values[i], 4);
        }
        window->moments.count = (float)count;
        window->moments.means[image] = (float)(sum / count);
        window->moments.energies[image] = (float)energy;
        window->moments.fourths[image] = (float)fourths;
    }
}

static size_t wrapped_index(struct shape shape, struct point at)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        at.at[axis] = (at.at[axis] + shape.size[axis]) % shape.size[axis];
    return shape_index(shape, at);
}

static void correlate_rows(const double *first, const double *second, int width, double *lags)
{
    for (int x = 0; x < width; x++) {
        double value = first[x];
        for (int lag = 0; lag < width - x; lag++)
            lags[lag] += value * second[x + lag];
        for (int lag = width - x; lag < width; lag++)
            lags[lag] += value * second[x + lag - width];
    }
}

static void correlate(const struct window *window)
{
    struct shape shape = window->shape;
    size_t width = (size_t)shape.size[AXIS_X];
    memset(window->plane, 0, shape_volume(shape) * sizeof *window->plane);
    for (size_t first = 0; first < shape_rows(shape); first++)
        for (size_t second = 0; second < shape_rows(shape); second++) {
            struct point lag =
                point_subtract(shape_row_start(shape, second), shape_row_start(shape, first));
            correlate_rows(window->images[0] + first * width, window->images[1] + second * width,
                           (int)width, window->plane + wrapped_index(shape, lag));
        }
}

static bool is_other_peak(const struct window *window, size_t index, size_t top)
{
    struct point corner = point_subtract(shape_point(window->shape, index), point_make(1, 1, 1));
    for (int i = 0; i < 27; i++) {
        size_t other =
            wrapped_index(window->shape, point_add(corner, point_make(i / 9, i / 3 % 3, i % 3)));
        if (other == top || window->plane[other] > window->plane[index])
            return false;
    }
    return true;
}

static struct vector find_vector(const struct window *window, int axis_count, bool judges)
{
    struct shape shape = window->shape;
    const double *plane = window->plane;
    size_t top = 0;
    for (size_t i = 0; i < shape_volume(shape); i++)
        top = plane[i] > plane[top] ? i : top;
    const float *energies = window->moments.energies;
    double squares = 0;
    for (size_t i = 0; i < shape_volume(shape); i++) {
        window->rounded[i] = (float)(plane[i] / sqrt((double)energies[0] * energies[1]));
        squares += (double)window->rounded[i] * window->rounded[i];
    }
    struct plane_view view = {
        window->rounded, shape, {shape.size[AXIS_Y] * shape.size[AXIS_X], shape.size[AXIS_X], 1}};
    int axes = axis_count == 3 ? 3 : 2;
    struct plane_peak peak = peak_read(&view, axes, shape_point(shape, top));
    for (size_t i = 0; i < shape_volume(shape); i++)
        if (window->rounded[i] > peak.runner_up && is_other_peak(window, i, top))
            peak.runner_up = window->rounded[i];
    peak_add_noise(&view, axes, 0, 1, &peak);
    peak.noise.squares = judges ? (float)squares : 0;
    return peak_vector(shape, axes, &peak, 1, window_share(&window->moments));
}

static void add_to_ensemble(const struct window *window, uint32_t status, double units,
                            int64_t *sums)
{
    size_t pixels = shape_volume(window->shape);
    sums[pixels + ENSEMBLE_UNMASKED] += status != FLAG_MASKED;
    if (status)
        return;
    for (size_t i = 0; i < pixels; i++)
        sums[i] += llrint(units * window->plane[i] / (double)pixels);
    for (size_t image = 0; image < 2; image++)
        sums[pixels + ENSEMBLE_FIRST_VARIANCE + image] +=
            llrint(units * window->moments.energies[image] / (double)pixels);
    sums[pixels + ENSEMBLE_COUNTING_VARIANCE] += llrint(
        units * window->moments.energies[0] * window_share(&window->moments) / (double)pixels);
}

struct error *correlate_reference(const struct correlate_problem *problem,
                                  const struct correlate_arguments *own)
{
    size_t pixels = shape_volume(problem->window);
    double *values = calloc(4 * pixels, sizeof *values);
    if (!values)
        return error_out_of_memory();
    struct window window = {problem->window,
                            {values, values + pixels},
                            values + 2 * pixels,
                            (float *)(values + 3 * pixels)};
    for (size_t pair = 0; pair < own->pair_count; pair++)
        for (size_t i = 0; i < shape_volume(own->nodes.shape); i++) {
            struct point node = point_add(own->nodes.corner, shape_point(own->nodes.shape, i));
            size_t index = shape_index(own->grid.nodes, node);
            load(own, pair, node, &window);
            uint32_t status = window_status(&window.moments, pixels);
            if (!status)
                correlate(&window);
            if (problem->is_ensemble)
                add_to_ensemble(&window, status, own->units,
                                own->sums + index * ensemble_stride(window.shape));
            else
                own->vectors[pair * shape_volume(own->grid.nodes) + index] =
                    status ? vector_unmeasured(status)
                           : find_vector(&window, problem->axis_count, own->judges);
        }
    free(values);
    return NULL;
}
