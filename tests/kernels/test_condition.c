#include "condition/condition.h"
#include "support/pixels.h"
#include "support/trial.h"

static const void *check_condition(const struct condition_problem *problem, const void *stored,
                                   const void *masks, size_t count, struct box box)
{
    size_t pixels = count * shape_volume(box.shape);
    struct condition_arguments call = {
        count, box, stored, .first_frame = 1, .second_frame = 6, .frame_step = 2, .masks = masks};
    struct trial trial = {STAGE_CONDITION, problem, count, &call, sizeof call};
    trial_input(&trial, &call.stored, pixels * pixel_size(problem->stored_type));
    if (masks)
        trial_input(&trial, &call.masks, pixels * pixel_size(problem->mask_type));
    trial_output(&trial, &call.working, pixels * pixel_size(problem->working_type));
    const struct condition_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    condition_reference(problem, reference);
    for (size_t i = 0; i < pixels; i++)
        expect_near(pixel_load(tuned->working, problem->working_type, i),
                    pixel_load(reference->working, problem->working_type, i), 0);
    return tuned->working;
}

static void every_type_agrees_with_the_reference(void **state)
{
    (void)state;
    enum { FRAMES = 11 };
    for (int number = 0; number < 2 * PIXEL_TYPE_COUNT; number++) {
        struct random random = test_random((uint64_t)number);
        struct shape frame = {{random_between(&random, 1, 3), random_between(&random, 1, 60),
                               random_between(&random, 1, 400)}};
        size_t size = shape_volume(frame);
        struct box box;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            box.corner.at[axis] = random_between(&random, 0, frame.size[axis] / 4);
            box.shape.size[axis] = frame.size[axis] - box.corner.at[axis] -
                                   random_between(&random, 0, frame.size[axis] / 4);
        }
        bool corrected = number >= PIXEL_TYPE_COUNT;
        struct condition_problem problem = {
            frame,
            number % PIXEL_TYPE_COUNT,
            number % 2 ? PIXEL_F32 : PIXEL_F64,
            number % 3 ? ANY_VALUE : (struct value_limits){3, 254},
            corrected ? random_image(&random, frame).pixels : NULL,
            corrected && number % 4 ? random_image(&random, frame).pixels : NULL,
        };
        if (number % 5 < 2) {
            problem.channel_masks =
                pixels_of_type(random_values(&random, 3 * size, 1), 3 * size, PIXEL_U8);
            problem.channel_count = 3;
            problem.frames_in_turn = 1 + (size_t)number % 2;
        }
        const void *stored = pixels_of_type(random_values(&random, FRAMES * size * 8, 255),
                                            FRAMES * size * 8, PIXEL_U8);
        problem.mask_type = number % 3 ? PIXEL_U8 : PIXEL_F32;
        const void *masks = pixels_of_type(random_values(&random, FRAMES * size, 1), FRAMES * size,
                                           problem.mask_type);
        for (int i = 0; i < 4; i++)
            check_condition(&problem, stored, i / 2 ? masks : NULL, FRAMES,
                            i % 2 ? box : (struct box){.shape = frame});
    }
}

static void half_floats_have_their_known_values(void **state)
{
    (void)state;
    const uint16_t bits[] = {0x0000, 0x0001, 0x03FF, 0x0400, 0x3C00,
                             0xC100, 0x7BFF, 0xFC00, 0x7E00};
    const double values[] = {0, 0x1p-24, 1023 * 0x1p-24, 0x1p-14, 1, -2.5, 65504, -INFINITY, NAN};
    struct condition_problem problem = {
        {{1, 1, ARRAY_LENGTH(bits)}}, PIXEL_F16, PIXEL_F32, ANY_VALUE};
    const float *got =
        check_condition(&problem, bits, NULL, 1, (struct box){.shape = problem.frame});
    for (size_t i = 0; i < ARRAY_LENGTH(bits); i++)
        expect_near(got[i], values[i], 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_type_agrees_with_the_reference),
    cmocka_unit_test(half_floats_have_their_known_values),
};
SUITE(condition, tests, true);
