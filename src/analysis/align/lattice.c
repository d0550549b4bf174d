/* A scene that repeats: its cells, from the frames' autocorrelation, and the choice among them. */
#include <stdlib.h>

#include "analysis/align/survey.h"

/* Of the autocorrelation at no lag, and of its highest other peak. */
#define LEAST_REPEAT 0.6
#define LEAST_PEER 0.85

/* A smaller spectrum has too few waves for their chance peaks to be low. */
enum { LEAST_BINS = 600 };

/* Of the crop. Further out, little of the window overlaps. */
#define LONGEST_LAG 0.4

/* In standard deviations of chance. */
#define SURE_CORRELATION 8
#define SURE_PREFERENCE 6

/* The sine of the least angle between a generator and those before it. */
#define LEAST_SLANT 0.3

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Least squares. Returns the square of what is left of the vector. */
static double count_cells(const struct lattice *lattice, const double *vector, double *cells)
{
    struct matrix products = turn_by(0);
    double along[AXIS_COUNT] = {0};
    for (int i = 0; i < lattice->rank; i++) {
        along[i] = dot(lattice->generators[i], vector);
        for (int j = 0; j < lattice->rank; j++)
            products.at[i][j] = dot(lattice->generators[i], lattice->generators[j]);
    }
    matrix_solve_definite(&products, along, cells);
    return dot(vector, vector) - dot(along, cells);
}

/* Leaves it in the map, less the noise and the window's fall. Returns false if chance could make
 * peaks in it. */
static bool autocorrelate(struct spectra *spectra, struct point reach)
{
    struct complex_float *spare = spectra->spare;
    double weights[RINGS + 1] = {0}, squares = 0;
    for (int ring = 0; ring < RINGS; ring++) {
        weights[ring] = exp(-pow(ring_radians(ring), 2) / 2);
        squares += weights[ring] * weights[ring] * spectra->ring_bins[ring];
    }
    for (size_t bin = 0; bin < spectra->bins; bin++)
        spare[bin] = (struct complex_float){
            (float)(weights[spectra->rings[bin]] * (spectra->power[bin] - spectra->floor))};
    spectra_invert(spectra);
    struct shape shape = spectra->crop.shape;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        size_t side = (size_t)shape.size[axis], stride = 1;
        for (int later = axis + 1; later < AXIS_COUNT; later++)
            stride *= (size_t)shape.size[later];
        for (int lag = -reach.at[axis] - 1; side > 1 && lag <= reach.at[axis] + 1; lag++) {
            double apart = 2 * M_PI * abs(lag) / (double)side;
            float fall =
                (float)((1 - apart / (2 * M_PI)) * (2 + cos(apart)) / 3 + sin(apart) / (2 * M_PI));
            for (size_t first = (size_t)(lag + (int)side) % side * stride;
                 first < shape_volume(shape); first += side * stride)
                for (size_t i = 0; i < stride; i++)
                    spectra->map[first + i] /= fall;
        }
    }
    return spectra->map[0] >
           SURE_CORRELATION * 2 * spectra->floor *
               sqrt(squares / spectra->independent_share / (double)spectra->count);
}

/* A ring about the middle has no like peak twice as far out. Where that is out of reach, the peak
 * must be nearly whole. */
static bool goes_on(const struct spectra *spectra, struct point lag, struct point reach)
{
    double place[AXIS_COUNT];
    spectra_place_peak(spectra, lag, place);
    struct point twice =
        point_make((int)rint(2 * place[0]), (int)rint(2 * place[1]), (int)rint(2 * place[2]));
    return shape_contains(shape_around(reach), point_add(twice, reach))
               ? spectra_map_at(spectra, twice) > LEAST_REPEAT * spectra_map_at(spectra, lag)
               : spectra_map_at(spectra, lag) > LEAST_PEER * spectra->map[0];
}

/* A ridge, as of fibres, has no dip on the way. */
static bool is_repeat(const struct spectra *spectra, struct point lag)
{
    float height = spectra_map_at(spectra, lag);
    struct point halfway = point_make(lag.at[0] / 2, lag.at[1] / 2, lag.at[2] / 2);
    if (spectra_map_at(spectra, halfway) > height / 2)
        return false;
    for (int i = 0; i < neighbour_steps(spectra->axis_count); i++)
        if (spectra_map_at(spectra, point_add(lag, neighbour_step(spectra->axis_count, i))) >
            height)
            return false;
    return true;
}

/* Of the lags within reach, the first from `index` on where the map is not under `least`. It looks
 * no further than the row of no lag. */
static size_t next_high_lag(const struct spectra *spectra, struct point reach, float least,
                            size_t index)
{
    struct shape lags = shape_around(reach);
    int side = spectra->crop.shape.size[AXIS_X];
    while (index < shape_volume(lags) / 2) {
        struct point lag = point_subtract(shape_point(lags, index), reach);
        const float *row = spectra_map_row(spectra, lag);
        for (int x = lag.at[AXIS_X]; x <= reach.at[AXIS_X]; x++, index++)
            if (!(row[x < 0 ? x + side : x] < least))
                return index;
    }
    return index;
}

/* The shortest repeat that the generators so far cannot make. Raises `highest` to any repeat's
 * height. */
static bool find_generator(const struct spectra *spectra, struct point reach, float least,
                           struct lattice *lattice, float *highest)
{
    struct shape lags = shape_around(reach);
    double shortest = INFINITY;
    for (size_t i = 0; (i = next_high_lag(spectra, reach, least, i)) < shape_volume(lags) / 2;
         i++) {
        struct point lag = point_subtract(shape_point(lags, i), reach);
        if (!is_repeat(spectra, lag) || !goes_on(spectra, lag, reach))
            continue;
        double place[AXIS_COUNT], cells[AXIS_COUNT];
        spectra_place_peak(spectra, lag, place);
        *highest = fmaxf(*highest, spectra_map_at(spectra, lag));
        if (dot(place, place) < shortest &&
            count_cells(lattice, place, cells) > LEAST_SLANT * LEAST_SLANT * dot(place, place)) {
            shortest = dot(place, place);
            memcpy(lattice->generators[lattice->rank], place, sizeof place);
        }
    }
    return isfinite(shortest);
}

/* Of the repeats that are nearly as high as `peer`. Returns the height of the lowest generator. */
static float find_generators(const struct spectra *spectra, struct point reach, float peer,
                             struct lattice *lattice)
{
    float least = (float)fmax(LEAST_REPEAT * spectra->map[0], LEAST_PEER * peer), highest = 0;
    for (lattice->rank = 0; lattice->rank < spectra->axis_count &&
                            find_generator(spectra, reach, least, lattice, &highest);
         lattice->rank++) {
        const double *own = lattice->generators[lattice->rank];
        struct point lag = point_make((int)rint(own[0]), (int)rint(own[1]), (int)rint(own[2]));
        peer = fminf(peer, spectra_map_at(spectra, lag));
    }
    return peer;
}

void lattice_find(struct survey *survey, struct lattice *lattice)
{
    struct spectra *spectra = &survey->spectra;
    struct point reach;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        reach.at[axis] = (int)(LONGEST_LAG * spectra->crop.shape.size[axis]);
    float highest = 0;
    if (spectra->bins < LEAST_BINS || !autocorrelate(spectra, reach) ||
        !find_generator(spectra, reach, (float)LEAST_REPEAT * spectra->map[0], lattice, &highest))
        return;
    /* Chance raises the far repeats, and then some of the shortest are not their peers. */
    float peer = find_generators(spectra, reach, fminf(highest, spectra->map[0]), lattice);
    find_generators(spectra, reach, peer, lattice);
}

void lattice_move_near(const struct lattice *lattice, const float *goal, float *shift)
{
    double apart[AXIS_COUNT], cells[AXIS_COUNT], least = INFINITY;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        apart[axis] = (double)shift[axis] - goal[axis];
    count_cells(lattice, apart, cells);
    for (int corner = 0; corner < 1 << lattice->rank; corner++) {
        double left[AXIS_COUNT] = {apart[0], apart[1], apart[2]};
        for (int i = 0; i < lattice->rank; i++)
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                left[axis] -= (floor(cells[i]) + (corner >> i & 1)) * lattice->generators[i][axis];
        for (int axis = 0; dot(left, left) < least && axis < AXIS_COUNT; axis++)
            shift[axis] = (float)(goal[axis] + left[axis]);
        least = fmin(least, dot(left, left));
    }
}

/* Sets a frame's start, and gives the one for the next to go by. */
static struct frame_shift start_near(struct align_plan *plan, size_t frame, struct frame_shift last,
                                     bool unwraps)
{
    struct frame_shift own = plan->frame_shifts[frame];
    if (!own.status && unwraps)
        lattice_move_near(&plan->lattice, last.shift, own.shift);
    plan->starts[frame] = own.status && !is_empty(own) ? last : own;
    return own.status ? last : own;
}

/* It goes both ways from the reference, which is where the shift is known. */
void lattice_unwrap(struct align_plan *plan)
{
    bool is_stepwise = first_measurement(plan) == STEP_PREVIOUS;
    const struct frame_shift none = {0};
    struct frame_shift last = none;
    for (size_t frame = plan->reference_item; frame < plan->input->frame_count; frame++)
        last = start_near(plan, frame, is_stepwise ? none : last, true);
    last = none;
    for (size_t frame = plan->reference_item; frame-- > 0;)
        last = start_near(plan, frame, is_stepwise ? none : last, true);
}

void lattice_start_again(struct align_plan *plan)
{
    struct frame_shift last = {0};
    for (size_t frame = 0; frame < plan->input->frame_count; frame++)
        last = start_near(plan, frame, last, false);
}

/* Fisher's z, which rounding cannot drive up near a score of 1. */
static double steady_z(float score)
{
    return atanh(0.999 * score);
}

bool lattice_prefers(const struct align_plan *plan, struct frame_shift best,
                     struct frame_shift other)
{
    double features =
        (double)plan->pixels / pow(2 * plan->registration.blur, plan->registration.axis_count);
    return !best.status && (other.status || steady_z(best.score) - steady_z(other.score) >
                                                SURE_PREFERENCE / sqrt(features));
}
