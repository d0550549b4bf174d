#include <stdlib.h>

#include "common/solve_reference.h"
#include "refine/refine.h"

struct pair {
    const struct registration_problem *problem;
    int first_axis;
    const float *frame, *reference;
    double frame_mean, reference_mean, shift[AXIS_COUNT];
    double *weights, *weighted; /* w, and w F */
};

/* A separable filter, over five pixels along each axis. */
struct filter {
    double taps[AXIS_COUNT][5];
};

/* Over the pixels, with D the smooth gradient of w F, and S the derivative of w R by the shift. */
struct sums {
    double ww, wa, wb, aa, bb, ab;
    double wd[AXIS_COUNT], bd[AXIS_COUNT], ws[AXIS_COUNT], ds[AXIS_COUNT][AXIS_COUNT];
};

static double b_spline(double at)
{
    return (pow(fmax(2 - fabs(at), 0), 3) - 4 * pow(fmax(1 - fabs(at), 0), 3)) / 6;
}

static double b_spline_slope(double at)
{
    return copysign(pow(fmax(2 - fabs(at), 0), 2) / 2 - 2 * pow(fmax(1 - fabs(at), 0), 2), -at);
}

/* Samples at the shift's fraction, or with no shift blurs by 1 4 1. It gives the derivative along
 * `derived`, if that is an axis. */
static struct filter spline_filter(const double *shift, int derived)
{
    struct filter filter;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int tap = 0; tap < 5; tap++) {
            double at = (shift ? shift[axis] - floor(shift[axis]) : 0) - (tap - 2);
            filter.taps[axis][tap] = axis == derived ? b_spline_slope(at) : b_spline(at);
        }
    return filter;
}

static struct filter gradient_filter(int derived)
{
    static const double smooth[] = {1, 4, 6, 4, 1}, slope[] = {-2, -4, 0, 4, 2};
    struct filter filter;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int tap = 0; tap < 5; tap++)
            filter.taps[axis][tap] = (axis == derived ? slope : smooth)[tap] / 16;
    return filter;
}

static double filtered(const struct pair *pair, const void *image, enum pixel_type type,
                       const struct filter *filter, struct point at)
{
    int reach = pair->first_axis == AXIS_Z ? 2 : 0;
    double sum = 0;
    for (int z = -reach; z <= reach; z++)
        for (int y = -2; y <= 2; y++)
            for (int x = -2; x <= 2; x++) {
                double weight = (reach ? filter->taps[AXIS_Z][z + 2] : 1) *
                                filter->taps[AXIS_Y][y + 2] * filter->taps[AXIS_X][x + 2];
                if (weight != 0)
                    sum += weight * pixel_load(image, type,
                                               shape_index(pair->problem->shape,
                                                           point_add(at, point_make(z, y, x))));
            }
    return sum;
}

static struct point cell_of(const struct pair *pair, struct point at)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        at.at[axis] += (int)floor(pair->shift[axis]);
    return at;
}

/* It tapers towards the edge of the pixels that have all their taps in both images. */
static double weight_at(const struct pair *pair, struct point at)
{
    struct shape shape = pair->problem->shape;
    double weight = !is_hole(pair->frame[shape_index(shape, at)]);
    for (int axis = pair->first_axis; axis < AXIS_COUNT; axis++) {
        double lag = floor(pair->shift[axis]);
        double first = fmax(2, 1 - lag), last = shape.size[axis] - 3 - fmax(lag, 0);
        double length = fmin(fmax(floor((last - first + 1) / 8), 1), LONGEST_TAPER);
        weight *= fmin(fmax(fmin(at.at[axis] - first, last - at.at[axis]) + 1, 0) / length, 1);
    }
    for (int corner = 0; weight > 0 && corner < 1 << pair->problem->axis_count; corner++) {
        struct point step = point_make(corner >> 2, corner >> 1 & 1, corner & 1);
        if (is_hole(pair->reference[shape_index(shape, point_add(cell_of(pair, at), step))]))
            weight = 0;
    }
    return weight;
}

static struct sums sum_pixels(const struct pair *pair)
{
    struct shape shape = pair->problem->shape;
    struct filter blur = spline_filter(NULL, AXIS_COUNT),
                  spline = spline_filter(pair->shift, AXIS_COUNT);
    struct filter gradients[AXIS_COUNT], slopes[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        gradients[axis] = gradient_filter(axis);
        slopes[axis] = spline_filter(pair->shift, axis);
    }
    for (size_t i = 0; i < shape_volume(shape); i++) {
        struct point at = shape_point(shape, i);
        double w = pair->weights[i] = weight_at(pair, at);
        pair->weighted[i] =
            w > 0 ? w * (filtered(pair, pair->frame, PIXEL_F32, &blur, at) - pair->frame_mean) : 0;
    }
    struct sums sums = {0};
    for (size_t i = 0; i < shape_volume(shape); i++) {
        double w = pair->weights[i], a = pair->weighted[i], d[AXIS_COUNT] = {0},
               s[AXIS_COUNT] = {0};
        if (w == 0)
            continue;
        struct point at = shape_point(shape, i), cell = cell_of(pair, at);
        double b =
            w * (filtered(pair, pair->reference, PIXEL_F32, &spline, cell) - pair->reference_mean);
        for (int axis = pair->first_axis; axis < AXIS_COUNT; axis++) {
            d[axis] = filtered(pair, pair->weighted, PIXEL_F64, &gradients[axis], at);
            s[axis] = w * filtered(pair, pair->reference, PIXEL_F32, &slopes[axis], cell);
        }
        sums.ww += w * w, sums.wa += w * a, sums.wb += w * b;
        sums.aa += a * a, sums.bb += b * b, sums.ab += a * b;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            sums.wd[axis] += w * d[axis], sums.bd[axis] += b * d[axis],
                sums.ws[axis] += w * s[axis];
            for (int other = 0; other < AXIS_COUNT; other++)
                sums.ds[axis][other] += d[axis] * s[other];
        }
    }
    return sums;
}

/* Damped until it goes downhill and is short. Returns whether it was short with the least damping.
 * `centre` is the value of R that answers to an F of 0. */
static bool take_step(struct pair *pair, const struct sums *sums, double centre)
{
    struct linear_system system = {AXIS_COUNT};
    double size = 0;
    for (int row = 0; row < AXIS_COUNT; row++) {
        system.right[row] = centre * sums->wd[row] - sums->bd[row];
        for (int column = 0; column < AXIS_COUNT; column++) {
            double half = (sums->ds[row][column] - sums->wd[row] * sums->ws[column] / sums->ww) / 2;
            system.matrix[row][column] += half;
            system.matrix[column][row] += half;
        }
    }
    for (int row = 0; row < AXIS_COUNT; row++)
        size += fabs(system.right[row]) + fabs(system.matrix[row][0]) +
                fabs(system.matrix[row][1]) + fabs(system.matrix[row][2]);
    for (int attempt = 0; MIN_DAMPING * pow(3, attempt) < MAX_DAMPING; attempt++) {
        struct linear_system damped = system;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            damped.matrix[axis][axis] += MIN_DAMPING * pow(3, attempt) * size;
        double step[AXIS_COUNT];
        bool is_definite = solve_reference(damped, 0, step);
        double length = fmax(fmax(fabs(step[0]), fabs(step[1])), fabs(step[2]));
        if (!is_definite || !(length <= LONGEST_STEP * pair->problem->blur))
            continue;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            pair->shift[axis] += step[axis];
        return attempt == 0 && length <= SETTLED_STEP * pair->problem->blur;
    }
    return false;
}

static struct frame_shift refine(struct pair *pair, const struct registration *given,
                                 struct frame_shift result)
{
    bool is_settled = false;
    struct sums sums = {0};
    float prominence = result.score;
    result.score = NAN;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        pair->shift[axis] = result.shift[axis];
    for (int round = 0; round < REFINE_ROUNDS && !is_settled; round++) {
        sums = sum_pixels(pair);
        double a = sums.wa / sums.ww, b = sums.wb / sums.ww;
        double a_spread = sqrt(sums.aa / sums.ww - a * a),
               b_spread = sqrt(sums.bb / sums.ww - b * b);
        if (!(a_spread > 0 && b_spread > 0))
            return (struct frame_shift){.score = result.score, .status = FLAG_WEAK};
        result.score = (float)((sums.ab / sums.ww - a * b) / (a_spread * b_spread));
        is_settled = take_step(pair, &sums, b - a * b_spread / a_spread) &&
                     fabs(a) <= SETTLED_MEAN * a_spread;
        pair->frame_mean += a;
    }
    result.status = is_settled ? 0 : FLAG_UNCONVERGED;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        result.shift[axis] = (float)pair->shift[axis];
        if (fabs(pair->shift[axis]) >= given->reach[axis])
            result.status = FLAG_OUT_OF_RANGE;
    }
    if (is_weak_match(pair->problem, given, result.score, sums.ww, prominence, 1))
        result.status = FLAG_WEAK;
    return result;
}

struct error *refine_reference(const struct registration_problem *problem,
                               const struct refine_arguments *call)
{
    const struct registration *given = &call->registration;
    size_t pixels = shape_volume(problem->shape);
    double *images = calloc(2 * pixels, sizeof *images);
    if (!images)
        return error_out_of_memory();
    for (size_t frame = 0; frame < call->frame_count; frame++) {
        size_t reference = frame * given->reference_step;
        struct pair pair = {problem,
                            AXIS_COUNT - problem->axis_count,
                            given->frames + frame * pixels,
                            given->references + reference * pixels,
                            given->levels[frame].mean,
                            given->reference_levels[reference].mean,
                            .weights = images,
                            .weighted = images + pixels};
        struct frame_shift start = call->starts[frame],
                           result = start.status ? start : refine(&pair, given, start);
        registration_publish(problem, &result, frame, &call->outputs);
    }
    free(images);
    return NULL;
}
