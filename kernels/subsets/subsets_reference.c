/* Of the tuned stage's arithmetic this shares only field_at, which the field stage's tests hold. */
#include "common/pair_reference.h"
#include "common/solve_reference.h"
#include "correlate/correlate.h"
#include "subsets/subsets.h"

struct fit {
    const struct subsets_arguments *own;
    int first_axis;
    size_t pair;
    struct point node;
    double centre[AXIS_COUNT];

    /* A pixel at `offsets` from the centre is at shift + map * offsets from it in the second. */
    double shift[AXIS_COUNT], map[AXIS_COUNT][AXIS_COUNT];
    double score;
    bool has_scattered_holes;
};

/* `descents` are the first image's derivatives by the parameters: for each axis, the shift along
 * it and then its row of the map. */
struct sample {
    double values[2], descents[MAX_UNKNOWNS];
    int count;
};

static double first_at(const struct fit *fit, struct point at, int axis, int step)
{
    struct box region = fit->own->region;
    at.at[axis] += step;
    return fit->own->firsts[fit->pair * shape_volume(region.shape) +
                            shape_index(region.shape, point_subtract(at, region.corner))];
}

/* Returns whether the pixel takes part. */
static bool take_sample(const struct fit *fit, size_t index, struct sample *sample)
{
    const struct window_grid *grid = &fit->own->start.grid;
    struct point at = point_add(window_corner(grid, fit->node), shape_point(grid->window, index));
    float displacement[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double place = fit->centre[axis] + fit->shift[axis];
        for (int along = 0; along < AXIS_COUNT; along++)
            place += fit->map[axis][along] * (at.at[along] - fit->centre[along]);
        displacement[axis] = (float)(place - at.at[axis]);
    }
    *sample = (struct sample){
        {first_at(fit, at, AXIS_X, 0),
         pair_sample_reference(&fit->own->source, 1, fit->pair, at, displacement, 1)}};
    double all = sample->values[0] + sample->values[1];
    for (int axis = fit->first_axis; axis < AXIS_COUNT; axis++) {
        double near = first_at(fit, at, axis, 1) - first_at(fit, at, axis, -1);
        double far = first_at(fit, at, axis, 2) - first_at(fit, at, axis, -2);
        double slope = (8 * near - far) / 12;
        if (fit->has_scattered_holes && isnan(slope))
            slope = isnan(near) ? 0 : near / 2;
        sample->descents[sample->count++] = slope;
        for (int along = fit->first_axis; along < AXIS_COUNT; along++)
            sample->descents[sample->count++] = slope * (at.at[along] - fit->centre[along]);
        all += slope;
    }
    return !isnan(all);
}

static double count_usable(const struct fit *fit)
{
    struct sample sample;
    double count = 0;
    for (size_t i = 0; i < shape_volume(fit->own->start.grid.window); i++)
        count += take_sample(fit, i, &sample);
    return count;
}

static bool finds_scattered_holes(const struct fit *fit)
{
    const struct subsets_arguments *own = fit->own;
    const struct window_grid *grid = &own->start.grid;
    const float *start =
        own->start.vectors[fit->pair * own->start.stride + shape_index(grid->nodes, fit->node)]
            .displacement;
    struct point moved;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        moved.at[axis] = (int)rintf(sample_bound(start[axis]));
    enum pixel_type type = own->source.levels.frame.type;
    double valid = 0, usable = count_usable(fit),
           half = MIN_SUBSET_SHARE * (double)shape_volume(grid->window);
    for (size_t i = 0; i < shape_volume(grid->window); i++) {
        struct point at = point_add(window_corner(grid, fit->node), shape_point(grid->window, i));
        valid += !isnan(pair_pixel(&own->source, type, 0, fit->pair, at)) &&
                 !isnan(pair_pixel(&own->source, type, 1, fit->pair, point_add(at, moved)));
    }
    return usable < half && valid >= half && usable <= SCATTERED_SHARE * valid;
}

static uint32_t why_too_few(const struct fit *fit)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double place = fit->centre[axis] + fit->shift[axis];
        double last = fit->own->source.levels.frame.shape.size[axis] - 1;
        if (fmin(place, last - place) < (fit->own->start.grid.window.size[axis] - 1) / 4.0)
            return FLAG_OUT_OF_RANGE;
    }
    return FLAG_MASKED;
}

/* Scores the fit and finds the Gauss-Newton step, or returns a flag. */
static uint32_t find_step(struct fit *fit, double *step)
{
    size_t pixels = shape_volume(fit->own->start.grid.window);
    double count = 0, totals[2] = {0}, energies[2] = {0}, covariance = 0;
    struct sample sample;
    fit->has_scattered_holes = fit->has_scattered_holes || finds_scattered_holes(fit);
    for (size_t i = 0; i < pixels; i++)
        if (take_sample(fit, i, &sample)) {
            count++;
            totals[0] += sample.values[0];
            totals[1] += sample.values[1];
        }
    if (count <
        (fit->has_scattered_holes ? MIN_SCATTERED_SHARE : MIN_SUBSET_SHARE) * (double)pixels)
        return why_too_few(fit);
    struct linear_system system = {0};
    double projections[2][MAX_UNKNOWNS] = {{0}};
    for (size_t i = 0; i < pixels; i++) {
        if (!take_sample(fit, i, &sample))
            continue;
        system.count = sample.count;
        for (int image = 0; image < 2; image++) {
            double value = sample.values[image] -= totals[image] / count;
            energies[image] += value * value;
            for (int row = 0; row < sample.count; row++)
                projections[image][row] += value * sample.descents[row];
        }
        covariance += sample.values[0] * sample.values[1];
        for (int row = 0; row < sample.count; row++)
            for (int column = 0; column < sample.count; column++)
                system.matrix[row][column] += sample.descents[row] * sample.descents[column];
    }
    for (int image = 0; image < 2; image++)
        if (!(sqrt(energies[image] / count) > MIN_CONTRAST * fabs(totals[image] / count)))
            return FLAG_BLANK;
    fit->score = fmin(covariance / sqrt(energies[0] * energies[1]), 1);
    for (int row = 0; row < system.count; row++)
        system.right[row] =
            sqrt(energies[0] / energies[1]) * projections[1][row] - projections[0][row];
    return solve_reference(system, MIN_PIVOT_SHARE, step) ? 0 : FLAG_UNCONVERGED;
}

/* The new map, after the step's, must equal the old. Returns how far the step moves a corner. */
static double undo_step(struct fit *fit, const double *step)
{
    struct linear_system transposed = {AXIS_COUNT, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    double shift[AXIS_COUNT] = {0}, length = 0;
    for (int axis = fit->first_axis; axis < AXIS_COUNT; axis++) {
        shift[axis] = *step++;
        double reach = fabs(shift[axis]);
        for (int along = fit->first_axis; along < AXIS_COUNT; along++, step++) {
            transposed.matrix[along][axis] += *step;
            reach += fabs(*step) * fit->own->start.grid.window.size[along] / 2;
        }
        length = fmax(length, reach);
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        memcpy(transposed.right, fit->map[axis], sizeof fit->map[axis]);
        solve_reference(transposed, 0, fit->map[axis]);
        for (int along = 0; along < AXIS_COUNT; along++)
            fit->shift[axis] -= fit->map[axis][along] * shift[along];
    }
    return length;
}

static bool is_lost(const struct fit *fit, const float *start)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int along = 0; along < AXIS_COUNT; along++)
            if (!(fabs(fit->shift[axis] - start[axis]) <=
                      fit->own->start.grid.window.size[axis] / 2.0 &&
                  fabs(fit->map[axis][along] - (axis == along)) <= MAX_SUBSET_STRETCH))
                return true;
    return false;
}

static uint32_t iterate(struct fit *fit, const float *start)
{
    for (int round = 0; round < SUBSET_ROUNDS; round++) {
        double step[MAX_UNKNOWNS] = {0};
        uint32_t status = find_step(fit, step);
        if (status)
            return status;
        double length = undo_step(fit, step);
        if (is_lost(fit, start))
            break;
        if (length <= (round < STRICT_ROUNDS ? SUBSET_TOLERANCE : LATE_TOLERANCE))
            return 0;
    }
    return FLAG_UNCONVERGED;
}

static void fit_node(const struct subsets_arguments *own, size_t pair, struct point node)
{
    const struct window_grid *grid = &own->start.grid;
    int axes = own->source.levels.frame.axis_count;
    struct vector vector =
        own->start.vectors[pair * own->start.stride + shape_index(grid->nodes, node)];
    struct fit fit = {own, AXIS_COUNT - axes, pair, node, .score = vector.score};
    float centre[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        fit.centre[axis] = centre[axis] = window_centre(grid, axis, node.at[axis]);
        fit.shift[axis] = vector.displacement[axis];
    }
    for (int along = 0; along < AXIS_COUNT; along++) {
        float slopes[AXIS_COUNT] = {0};
        if (along >= fit.first_axis)
            field_at(&own->start, axes, pair, centre, along, slopes);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            fit.map[axis][along] = (double)slopes[axis] + (axis == along);
    }
    vector.status = iterate(&fit, vector.displacement);
    vector.score = (float)fit.score;
    size_t index = pair * shape_volume(grid->nodes) + shape_index(grid->nodes, node);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (!vector.status)
            vector.displacement[axis] = (float)fit.shift[axis];
        for (int along = 0; along < AXIS_COUNT; along++)
            own->gradients[index].of[axis][along] = (float)(fit.map[axis][along] - (axis == along));
    }
    own->vectors[index] = vector;
}

void subsets_reference(const struct subsets_arguments *own)
{
    for (size_t pair = 0; pair < own->pair_count; pair++)
        for (size_t i = 0; i < shape_volume(own->nodes.shape); i++)
            fit_node(own, pair, point_add(own->nodes.corner, shape_point(own->nodes.shape, i)));
}
