#include "background/background.h"
#include "support/pairs.h"
#include "support/pixels.h"

enum { FRAMES = 6 };

static const uint16_t statuses[FRAMES] = {[2] = FLAG_BLANK};

/* The first pixels of a floating type are never finite, sometimes not, and beyond the bounds. */
static void *make_frames(struct random *random, const struct frame_format *format)
{
    size_t pixels = shape_volume(format->shape);
    double *values = random_values(random, FRAMES * pixels, 200);
    for (size_t frame = 0; !pixel_is_integer(format->type) && frame < FRAMES; frame++) {
        double *own = values + frame * pixels;
        own[0] = frame % 2 ? NAN : -INFINITY;
        own[1] = frame % 2 ? NAN : own[1];
        own[2] = 1e30;
        own[3] = -1e30;
    }
    return pixels_of_type(values, FRAMES * pixels, format->type);
}

static double plain_value(const struct background_problem *problem, const void *frames,
                          size_t pixel)
{
    const struct clean_problem *levels = &problem->levels;
    double least = NAN, sum = 0, count = 0;
    for (size_t frame = 0; frame < FRAMES; frame++) {
        double value =
            frame_pixel(&levels->frame, frames, frame, shape_point(levels->frame.shape, pixel));
        if (isnan(value) || statuses[frame])
            continue;
        value = fmin(fmax((value - levels->offset) * levels->scale, -CLEAN_LARGEST), CLEAN_LARGEST);
        least = fmin(least, value);
        sum += value;
        count++;
    }
    return problem->keeps_least ? least : sum / count;
}

static void check_background(bool keeps_least)
{
    const struct shape shapes[] = {{{1, 4, 5}}, {{1, 127, 131}}, {{5, 7, 11}}};
    for (int number = 0; number < 12; number++) {
        struct random random = test_random((uint64_t)number);
        struct background_problem problem = {levels_for(shapes[number % 3], working_type(number)),
                                             keeps_least, 0x1p59 / CLEAN_LARGEST};
        const struct frame_format *format = &problem.levels.frame;
        size_t pixels = shape_volume(format->shape), bytes = pixels * pixel_size(format->type);
        const char *frames = make_frames(&random, format);
        size_t sum_bytes = (keeps_least ? 1 : 2) * pixels * sizeof(int64_t);
        struct background_arguments call = {FRAMES, frames, statuses};
        struct trial trial = {STAGE_BACKGROUND, &problem, FRAMES, &call, sizeof call};
        trial_input(&trial, &call.frames, FRAMES * bytes);
        trial_input(&trial, &call.statuses, sizeof statuses);
        trial_sums(&trial, &call.sums, sum_bytes);
        const struct background_arguments *tuned = trial_run(&trial);
        const int64_t *got = tuned->sums;
        int64_t *one_by_one = test_memory(sum_bytes, 1);
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            expect_near(background_value(&problem, got, pixel),
                        plain_value(&problem, frames, pixel), keeps_least ? 0 : 1e-6);
            for (size_t frame = FRAMES; frame-- > 0;)
                background_add(&problem, format->type,
                               &(struct background_arguments){1, frames + frame * bytes,
                                                              &statuses[frame], 0, one_by_one},
                               pixel);
        }
        assert_memory_equal(got, one_by_one, sum_bytes);
    }
}

static void the_mean_is_of_the_finite_values_in_any_batches(void **state)
{
    (void)state;
    check_background(false);
}

static void the_least_is_of_the_finite_values_in_any_batches(void **state)
{
    (void)state;
    check_background(true);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_mean_is_of_the_finite_values_in_any_batches),
    cmocka_unit_test(the_least_is_of_the_finite_values_in_any_batches),
};
SUITE(background, tests, true);
