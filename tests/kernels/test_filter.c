#include "filter/filter.h"
#include "support/awkward.h"

enum { FRAMES = 3 };

static void subtract_plainly(const struct filter_problem *problem, const float *frame, double mean,
                             double *image)
{
    size_t pixels = shape_volume(problem->shape);
    double amounts[MAX_NUISANCES] = {0};
    for (size_t i = 0; i < pixels; i++)
        image[i] = (double)frame[i] - (problem->pattern ? problem->pattern[i] : 0);
    for (size_t k = 0; k < (size_t)problem->nuisance_count; k++) {
        double product = 0, square = 0;
        for (size_t i = 0; i < pixels; i++) {
            double own = is_hole(frame[i]) ? 0 : problem->nuisances[k * pixels + i];
            product += own * (image[i] - mean);
            square += own * own;
        }
        amounts[k] = product / square;
    }
    for (size_t i = 0; i < (size_t)problem->nuisance_count * pixels; i++)
        image[i % pixels] -= amounts[i / pixels] * problem->nuisances[i];
}

static void level_plainly(struct shape shape, int axis, const float *frame, double mean,
                          double *image)
{
    double *sums = test_memory((size_t)shape.size[axis], sizeof *sums);
    double *counts = test_memory((size_t)shape.size[axis], sizeof *counts);
    for (size_t i = 0; i < shape_volume(shape); i++) {
        sums[shape_point(shape, i).at[axis]] += is_hole(frame[i]) ? 0 : image[i] - mean;
        counts[shape_point(shape, i).at[axis]] += !is_hole(frame[i]);
    }
    for (size_t i = 0; i < shape_volume(shape); i++) {
        int line = shape_point(shape, i).at[axis];
        image[i] -= sums[line] / fmax(counts[line], 1);
    }
}

static double *blur_plainly(const struct filter_problem *problem, const float *frame,
                            const double *image, int axis)
{
    double *blurred = test_memory(shape_volume(problem->shape), sizeof *blurred);
    int reach = (int)ceil(3.0 * problem->sigma);
    for (size_t i = 0; i < shape_volume(problem->shape); i++) {
        double sum = 0, total = 0;
        for (int step = -reach; step <= reach; step++) {
            struct point at = shape_point(problem->shape, i);
            at.at[axis] += step;
            size_t other = shape_index(problem->shape, at);
            if (!shape_contains(problem->shape, at) || is_hole(frame[other]))
                continue;
            double weight = exp(-pow(step / (double)problem->sigma, 2) / 2);
            sum += weight * image[other];
            total += weight;
        }
        blurred[i] = sum / total;
    }
    return blurred;
}

static void check_filter(struct filter_problem problem, const float *frames, bool keeps_pattern)
{
    size_t pixels = shape_volume(problem.shape);
    const struct clean_level levels[FRAMES] = {{0.5F}, {0.4F}, {0}};
    struct filter_arguments call = {FRAMES, frames, levels, keeps_pattern};
    struct trial trial = {STAGE_FILTER, &problem, FRAMES, &call, sizeof call};
    trial_input(&trial, &call.frames, FRAMES * pixels * sizeof(float));
    trial_input(&trial, &call.levels, sizeof levels);
    trial_output(&trial, &call.images, FRAMES * pixels * sizeof(float));
    const float *got = ((const struct filter_arguments *)trial_run(&trial))->images;
    problem.pattern = keeps_pattern ? NULL : problem.pattern;
    for (size_t frame = 0; frame < FRAMES; frame++, frames += pixels, got += pixels) {
        double *image = test_memory(pixels, sizeof *image);
        subtract_plainly(&problem, frames, levels[frame].mean, image);
        for (int step = 0; step < (1 + problem.further_sweeps) * AXIS_COUNT; step++)
            if (problem.levels_lines[step % AXIS_COUNT])
                level_plainly(problem.shape, step % AXIS_COUNT, frames, levels[frame].mean, image);
        for (int axis = AXIS_COUNT - filter_blur_passes(&problem); axis < AXIS_COUNT; axis++)
            image = blur_plainly(&problem, frames, image, axis);
        for (size_t i = 0; i < pixels; i++) {
            assert_int_equal(is_hole(got[i]), is_hole(frames[i]));
            if (!is_hole(got[i]))
                expect_near(got[i], image[i], 2e-5);
        }
    }
}

static void awkward_sizes_agree_with_plain_sums(void **state)
{
    (void)state;
    static const struct shape shapes[] = {
        {{1, 8, 8}}, {{1, 9, 263}}, {{9, 13, 11}}, {{1, 131, 10}}};
    for (size_t number = 1; number < 16; number++) {
        struct random random = test_random(number);
        struct shape shape = shapes[number % 4];
        size_t pixels = shape_volume(shape);
        struct filter_problem problem = {shape.size[AXIS_Z] > 1 ? 3 : 2,
                                         shape,
                                         number & 1 ? awkward_clean_frames(&random, pixels) : NULL,
                                         number & 2 ? (int)number % 8 : 0,
                                         awkward_clean_frames(&random, MAX_NUISANCES * pixels),
                                         number & 4 ? 0.4F * (float)(number % 8) : 0};
        for (int axis = AXIS_COUNT - problem.axis_count; axis < AXIS_COUNT; axis++)
            problem.levels_lines[axis] = number >= 8 && (number + (size_t)axis) % 3 > 0;
        problem.further_sweeps = number >= 12;
        check_filter(problem, awkward_clean_frames(&random, FRAMES * pixels), number == 3);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_plain_sums),
};
SUITE(filter, tests, true);
