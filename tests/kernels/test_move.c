#include "device/device.h"
#include "move/move.h"
#include "support/awkward.h"

#define UNITS 0x1p20

enum wanted { IMAGES = 1, SUMS = 2, BOTH = IMAGES | SUMS };

static void compare_sums(size_t pixels, double tolerance, const struct move_arguments *tuned,
                         const struct move_arguments *reference)
{
    for (size_t i = 0; i < pixels; i++) {
        expect_near((double)tuned->totals[i], (double)reference->totals[i],
                    tolerance * (double)tuned->frame_count);
        assert_int_equal(tuned->counts[i], reference->counts[i]);
    }
    assert_int_equal(*tuned->overflows, *reference->overflows);
}

static size_t field_floats(const struct move_problem *problem)
{
    return shape_volume(problem->grid.nodes) * (size_t)problem->frame.axis_count;
}

/* In halves of pixels, so that all versions come to the same places between the nodes. */
static float *fields_about(const struct move_problem *problem,
                           const struct frame_shift *frame_shifts, size_t count)
{
    size_t floats = field_floats(problem), axes = (size_t)problem->frame.axis_count;
    float *fields = test_memory(count * floats, sizeof *fields);
    struct random random = test_random(99);
    for (size_t i = 0; i < count * floats; i++)
        fields[i] = rintf(frame_shifts[i / floats].shift[AXIS_COUNT - axes + i % axes]) +
                    (float)random_between(&random, -2, 2) / 2;
    return fields;
}

static const void *check_move(const struct move_problem *problem, const void *frames,
                              const struct frame_shift *frame_shifts, size_t count,
                              enum wanted wanted)
{
    size_t pixels = shape_volume(problem->frame.shape);
    enum pixel_type type = problem->image_type;
    struct move_arguments call = {count, frames, frame_shifts, UNITS};
    struct trial trial = {STAGE_MOVE, problem, count, &call, sizeof call};
    call.fields = fields_about(problem, frame_shifts, count);
    trial_input(&trial, &call.fields, count * field_floats(problem) * sizeof(float));
    trial_input(&trial, &call.frames, count * pixels * pixel_size(problem->frame.type));
    trial_input(&trial, &call.frame_shifts, count * sizeof *frame_shifts);
    if (wanted & IMAGES)
        trial_output(&trial, &call.images, count * pixels * pixel_size(type));
    if (wanted & SUMS) {
        trial_sums(&trial, &call.totals, pixels * sizeof(int64_t));
        trial_sums(&trial, &call.counts, pixels * sizeof(int64_t));
        trial_sums(&trial, &call.overflows, sizeof(int64_t));
    }
    const struct move_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    move_reference(problem, reference);
    bool in_floats = device_under_test() != DEVICE_CPU &&
                     (problem->is_clean || pixel_is_integer(problem->frame.type));
    if (wanted & SUMS)
        compare_sums(pixels, in_floats ? 200 * FLT_EPSILON * UNITS : 1, tuned, reference);

    /* A value halfway between two that the type holds may go either way. */
    double precision = type == PIXEL_F16 ? 1e-3 : type == PIXEL_F32 || in_floats ? 1e-6 : 1e-12;
    size_t ties = 0;
    for (size_t i = 0; wanted & IMAGES && i < count * pixels; i++) {
        double got = pixel_load(tuned->images, type, i);
        double expected = pixel_load(reference->images, type, i);
        if (pixel_is_integer(type) && fabs(got - expected) == 1)
            ties++;
        else
            expect_near(got, expected, precision * (200 + fabs(expected)));
    }
    assert_true(ties <= pixels / 50);
    return tuned->images;
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    enum { FRAMES = 5 };
    for (int number = 0; number < 3 * AWKWARD_FORMATS; number++) {
        struct random random = test_random((uint64_t)number);
        struct move_problem problem = {
            awkward_format(&random, number / 3),
            .interpolation = INTERPOLATION_CUBIC + number % 3,
            .image_type = number % PIXEL_TYPE_COUNT,
            .fill = number % 2 ? NAN : 7,
            .offset = 90,
            .largest_term = 100.123 * UNITS,
            .count_step = 1,
        };
        check_move(&problem, awkward_frames(&random, &problem.frame, FRAMES),
                   awkward_frame_shifts(&random, problem.frame.axis_count, FRAMES), FRAMES,
                   number % 7 == 5   ? IMAGES
                   : number % 7 == 6 ? SUMS
                                     : BOTH);
    }
}

/* The grid starts inside the frame, and ends short of it or beyond. */
static void matrices_and_fields_agree_with_the_reference(void **state)
{
    (void)state;
    enum { FRAMES = 5 };
    for (int number = 0; number < 14; number++) {
        struct random random = test_random((uint64_t)number);
        struct frame_format format = awkward_format(&random, number / 2);
        struct move_problem problem = {format,
                                       .interpolation = INTERPOLATION_CUBIC + number % 3,
                                       .image_type = number % PIXEL_TYPE_COUNT,
                                       .fill = NAN,
                                       .largest_term = 150.123 * UNITS,
                                       .count_step = 1,
                                       .model = number % 2 ? MODEL_NONRIGID : MODEL_AFFINE};
        if (problem.model == MODEL_NONRIGID)
            problem.grid =
                (struct node_grid){{{format.axis_count == 3 ? 2 : 1, 4, 3}}, {0, 2, 3}, {4, 8, 4}};
        struct frame_shift *frame_shifts = awkward_frame_shifts(&random, format.axis_count, FRAMES);
        frame_shifts[0].gradient[AXIS_Y][AXIS_X] = 0.25F;
        frame_shifts[4].gradient[AXIS_X][AXIS_X] = -2;
        frame_shifts[4].gradient[AXIS_X][AXIS_COUNT - format.axis_count] = 0.125F;
        check_move(&problem, awkward_frames(&random, &format, FRAMES), frame_shifts, FRAMES, BOTH);
    }
}

static void many_clean_frames_are_summed_and_left_out_of_a_mean(void **state)
{
    (void)state;
    enum { FRAMES = 37 };
    for (int number = 1; number <= 3; number += 2) {
        struct random random = test_random(50 + (uint64_t)number);
        struct frame_format format = awkward_format(&random, number);
        struct move_problem problem = {{format.axis_count, format.shape, PIXEL_F32},
                                       true,
                                       INTERPOLATION_CUBIC,
                                       PIXEL_F32,
                                       .largest_term = MOVE_LARGEST_TERM,
                                       .count_step = (int64_t)1 << 32};
        size_t pixels = shape_volume(format.shape);
        float *frames = awkward_clean_frames(&random, FRAMES * pixels);
        struct frame_shift *frame_shifts = awkward_frame_shifts(&random, format.axis_count, FRAMES);
        check_move(&problem, frames, frame_shifts, FRAMES, SUMS);

        struct mean_pixel *mean = test_memory(pixels, sizeof *mean);
        for (size_t i = 0; i < pixels; i++)
            mean[i] = (struct mean_pixel){(float)random_uniform(&random), (float)(i % 5)};
        problem.whole_mean = mean;
        check_move(&problem, frames, frame_shifts, FRAMES, IMAGES);
    }
}

static double cubic_surface(double y, double x)
{
    return x * x * x - 3 * y * y * x + y * y * y;
}

static void cubic_interpolation_is_exact_for_a_cubic(void **state)
{
    (void)state;
    enum { SIDE = 12 };
    struct move_problem problem = {
        {2, {{1, SIDE, SIDE}}, PIXEL_F64}, false, INTERPOLATION_CUBIC, PIXEL_F64, NAN};
    double frame[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            frame[y][x] = cubic_surface(y, x);
    struct frame_shift frame_shift = {{0, 1.25F, -0.625F}};
    const double(*got)[SIDE] = check_move(&problem, frame, &frame_shift, 1, IMAGES);
    for (int i = 3; i < SIDE - 2; i++) {
        expect_near(got[i][SIDE - i], cubic_surface(i - 1.25, SIDE - i + 0.625), 1e-9);
        assert_true(isnan(got[0][i]) && isnan(got[i][SIDE - 1]) && !isnan(got[1][i]));
    }
}

/* A float alone would round them by 0.002. */
static void faint_counts_on_a_large_offset_keep_their_digits(void **state)
{
    (void)state;
    enum { FRAMES = 5, OFFSET = 60000 };
    for (int number = 0; number < 2; number++) {
        struct random random = test_random(70 + (uint64_t)number);
        struct move_problem problem = {{2, {{1, 21, 70}}, PIXEL_U16},
                                       .interpolation = INTERPOLATION_CUBIC,
                                       .offset = OFFSET,
                                       .largest_term = MOVE_LARGEST_TERM,
                                       .count_step = 1,
                                       .model = number ? MODEL_AFFINE : MODEL_TRANSLATION};
        size_t count = FRAMES * shape_volume(problem.frame.shape);
        double *values = random_values(&random, count, 9);
        for (size_t i = 0; i < count; i++)
            values[i] += OFFSET;
        check_move(&problem, pixels_of_type(values, count, PIXEL_U16),
                   awkward_frame_shifts(&random, 2, FRAMES), FRAMES, SUMS);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(matrices_and_fields_agree_with_the_reference),
    cmocka_unit_test(many_clean_frames_are_summed_and_left_out_of_a_mean),
    cmocka_unit_test(cubic_interpolation_is_exact_for_a_cubic),
    cmocka_unit_test(faint_counts_on_a_large_offset_keep_their_digits),
};
SUITE(move, tests, true);
