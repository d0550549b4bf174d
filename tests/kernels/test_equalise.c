#include "equalise/equalise.h"
#include "support/pairs.h"
#include "support/pixels.h"

enum { PAIRS = 2 };

static double plainly_equalised(const struct pair_source *source, int image, size_t pair,
                                struct point at)
{
    const struct frame_format *frame = &source->levels.frame;
    struct point reach =
        point_make(frame->axis_count == 3 ? EQUALISE_REACH : 0, EQUALISE_REACH, EQUALISE_REACH);
    struct shape around = {
        {2 * reach.at[AXIS_Z] + 1, 2 * EQUALISE_REACH + 1, 2 * EQUALISE_REACH + 1}};
    double total = 0, mean = 0, squares = 0;
    for (size_t i = 0; i < shape_volume(around); i++) {
        struct point step = point_subtract(shape_point(around, i), reach);
        double value = pair_pixel(source, frame->type, image, pair, point_add(at, step)),
               weight = 1;
        if (isnan(value))
            continue;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            weight *= EQUALISE_REACH + 1 - fabs((double)step.at[axis]);
        total += weight;
        double deviation = value - mean;
        mean += deviation * weight / total;
        squares += weight * deviation * (value - mean);
    }
    return (pair_pixel(source, frame->type, image, pair, at) - mean) /
           sqrt(squares / total + pow(EQUALISE_FLOOR, 2));
}

static void every_format_agrees_with_the_definition(void **state)
{
    (void)state;
    const struct shape frames[] = {{{1, 37, 131}}, {{6, 7, 35}}};
    for (int number = 0; number < 8; number++) {
        struct random random = test_random((uint64_t)number);
        struct shape frame = frames[number / 4];
        size_t pixels = shape_volume(frame);
        struct equalise_arguments own = {pairs_of(frame, working_type(number), PAIRS,
                                                  random_values(&random, PAIRS * pixels, 200),
                                                  random_values(&random, PAIRS * pixels, 30)),
                                         PAIRS};
        uint8_t *mask = test_memory(pixels, 1);
        for (size_t i = 0; i < pixels; i += 11)
            mask[i] = 1;
        own.source.masks[number % 2] = mask;
        own.source.backgrounds[1] =
            pixels_of_type(random_values(&random, pixels, 1), pixels, PIXEL_F32);
        struct trial trial = {STAGE_EQUALISE, &own.source.levels.frame, PAIRS, &own, sizeof own};
        trial_input_source(&trial, &own.source);
        trial_output(&trial, &own.images, 2 * PAIRS * pixels * sizeof(float));
        const struct equalise_arguments *got = trial_run(&trial);
        for (size_t i = 0; i < 2 * PAIRS * pixels; i++)
            expect_near(got->images[i],
                        plainly_equalised(&own.source, i / pixels % 2, i / pixels / 2,
                                          shape_point(frame, i % pixels)),
                        1e-3);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_format_agrees_with_the_definition),
};
SUITE(equalise, tests, true);
