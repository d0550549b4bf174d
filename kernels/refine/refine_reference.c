#include <stdlib.h>

#include "refine/refine_math.h"

struct pair {
    const struct registration_problem *problem;
    struct refinement own;
    double *frame, *reference; /* less their means */
    double *weights, *weighted;
};

/* A separable filter whose first tap is `lead` pixels before its place. */
struct filter {
    int count, lead;
    const float *taps[AXIS_COUNT];
};

static double filtered(const struct registration_problem *problem, const double *image,
                       struct filter filter, struct point at)
{
    struct shape box = {{problem->axis_count == 3 ? filter.count : 1, filter.count, filter.count}};
    double sum = 0;
    for (size_t i = 0; i < shape_volume(box); i++) {
        struct point tap = shape_point(box, i), from = at;
        double weight = 1;
        for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++) {
            weight *= filter.taps[axis][tap.at[axis]];
            from.at[axis] += tap.at[axis] - filter.lead;
        }
        sum += weight * image[shape_index(problem->shape, from)];
    }
    return sum;
}

static double weight_at(const struct pair *pair, const float *frame, const float *reference,
                        struct point at)
{
    struct shape shape = pair->problem->shape;
    double weight = !is_hole(frame[shape_index(shape, at)]);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        weight *= fmax(refine_taper(&pair->own, axis, at.at[axis]), 0);
    for (int corner = 0; weight > 0 && corner < 1 << pair->problem->axis_count; corner++) {
        struct point step = point_make(corner >> 2, corner >> 1 & 1, corner & 1);
        if (is_hole(reference[shape_index(shape, point_add(point_add(at, pair->own.cell), step))]))
            weight = 0;
    }
    return weight;
}

static void weigh(struct pair *pair, const float *frame, const float *reference)
{
    static const float blur[] = {1.0F / 6, 4.0F / 6, 1.0F / 6};
    const struct filter blurring = {3, 1, {blur, blur, blur}};
    struct shape shape = pair->problem->shape;
    for (size_t i = 0; i < shape_volume(shape); i++) {
        pair->frame[i] = (double)frame[i] - pair->own.frame_mean;
        pair->reference[i] = (double)reference[i] - pair->own.reference_mean;
    }
    for (size_t i = 0; i < shape_volume(shape); i++) {
        struct point at = shape_point(shape, i);
        double w = pair->weights[i] = weight_at(pair, frame, reference, at);
        pair->weighted[i] = w > 0 ? w * filtered(pair->problem, pair->frame, blurring, at) : 0;
    }
}

static void add_pixel(const struct pair *pair, size_t index, double *sums)
{
    static const float smooth[] = {0.0625F, 0.25F, 0.375F, 0.25F, 0.0625F};
    static const float derivative[] = {-0.125F, -0.25F, 0, 0.25F, 0.125F};
    const struct registration_problem *problem = pair->problem;
    const struct refinement *own = &pair->own;
    struct point at = shape_point(problem->shape, index), cell = point_add(at, own->cell);
    struct filter spline = {SPLINE_TAPS, 1, {own->weights[0], own->weights[1], own->weights[2]}};
    double w = pair->weights[index], a = pair->weighted[index];
    double b = w * filtered(problem, pair->reference, spline, cell);
    double gradient[AXIS_COUNT] = {0}, slope[AXIS_COUNT] = {0};
    for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++) {
        struct filter of_a = {GRADIENT_TAPS, GRADIENT_REACH, {smooth, smooth, smooth}};
        struct filter of_b = spline;
        of_a.taps[axis] = derivative;
        of_b.taps[axis] = own->slopes[axis];
        gradient[axis] = filtered(problem, pair->weighted, of_a, at);
        slope[axis] = w * filtered(problem, pair->reference, of_b, cell);
    }
    sums[SUM_WW] += w * w;
    sums[SUM_WA] += w * a;
    sums[SUM_WB] += w * b;
    sums[SUM_AA] += a * a;
    sums[SUM_BB] += b * b;
    sums[SUM_AB] += a * b;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        sums[SUM_WD + axis] += w * gradient[axis];
        sums[SUM_BD + axis] += b * gradient[axis];
        sums[SUM_W_SLOPE + axis] += w * slope[axis];
        for (int other = 0; other < AXIS_COUNT; other++)
            sums[SUM_D_SLOPE + AXIS_COUNT * axis + other] += gradient[axis] * slope[other];
    }
}

struct error *refine_reference(const struct registration_problem *problem,
                               const struct refine_arguments *call)
{
    struct registration given = call->registration;
    size_t pixels = shape_volume(problem->shape);
    double *images = calloc(4 * pixels, sizeof *images);
    if (!images)
        return error_out_of_memory();
    struct pair pair = {problem, .frame = images, .reference = images + pixels,
                        .weights = images + 2 * pixels, .weighted = images + 3 * pixels};
    for (size_t frame = 0; frame < call->frame_count; frame++) {
        refine_start(problem, &given, call->starts, frame, &pair.own);
        for (int round = 0; !pair.own.is_over; round++) {
            weigh(&pair, given.frames + frame * pixels,
                  given.references + frame * given.reference_step * pixels);
            double sums[SUM_COUNT] = {0};
            for (size_t i = 0; i < pixels; i++)
                if (pair.weights[i] > 0)
                    add_pixel(&pair, i, sums);
            refine_advance(problem, &given, sums, round, &pair.own);
        }
        refine_publish(problem->axis_count, pair.own.frame_shift, frame, &call->outputs);
    }
    free(images);
    return NULL;
}
