#include "quantise/quantise.h"
#include "support/pixels.h"
#include "support/trial.h"

static const enum pixel_type types[] = {PIXEL_U8, PIXEL_U16, PIXEL_F32, PIXEL_F64};

static const uint16_t *check_quantise(const struct quantise_problem *problem, const double *values,
                                      size_t frames)
{
    size_t pixels = shape_volume(problem->frame.shape);
    size_t inputs = pixels * (size_t)problem->channels.count,
           outputs = pixels * (size_t)quantise_planes(problem);
    struct quantise_arguments call = {frames,
                                      pixels_of_type(values, frames * inputs, problem->frame.type)};
    struct trial trial = {STAGE_QUANTISE, problem, frames, &call, sizeof call};
    trial_input(&trial, &call.frames, frames * inputs * pixel_size(problem->frame.type));
    trial_output(&trial, &call.planes, frames * outputs * sizeof(uint16_t));
    const struct quantise_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    quantise_reference(problem, reference);
    const uint16_t *got = tuned->planes, *expected = reference->planes;
    for (size_t i = 0; i < frames * outputs; i++)
        expect(got[i] == expected[i], "space %d of %s: bin %d at %zu, not %d", problem->space,
               pixel_type_name(problem->frame.type), got[i], i, expected[i]);
    return got;
}

/* Half are whole numbers, which meet the edges. Some are outside the range, or not finite. */
static void check_noise(struct random *random, struct quantise_problem problem, bool is_masked,
                        size_t frames)
{
    static const double oddities[] = {NAN, INFINITY, -INFINITY};
    int most = problem.frame.type == PIXEL_U8 ? 255 : 65535;
    size_t pixels = shape_volume(problem.frame.shape),
           count = frames * pixels * (size_t)problem.channels.count;
    double *values = random_values(random, count, most);
    for (size_t i = 0; i < count; i += 2)
        values[i] = i % 97 < 3 ? oddities[i % 97] : values[i] + random_uniform(random);
    if (is_masked)
        problem.frame.mask = pixels_of_type(random_values(random, pixels, 1), pixels, PIXEL_U8);
    problem.low = is_masked ? -3 : 10;
    problem.high = is_masked ? most + 1 : most - 15;
    check_quantise(&problem, values, frames);
}

static void every_space_type_and_layout_agrees_with_the_reference(void **state)
{
    (void)state;
    static const struct quantise_problem spaces[] = {
        {.channels = {3}, SPACE_RGB, 3, {5, 2, 3}},
        {.channels = {4}, SPACE_RGB, 3, {16, 16, 16}},
        {.channels = {3}, SPACE_HSV, 3, {18, 3, 4}},
        {.channels = {4}, SPACE_GREY, 1, {4096}},
        {.channels = {2}, SPACE_GREY, 1, {2}},
        {.channels = {1}, SPACE_GREY, 1, {LIMIT_BINS}},
        {.channels = {4}, SPACE_CHANNELS, 3, {7, 1, 300}},
        {.channels = {5}, SPACE_CHANNELS, 5, {2, 3, 4, 5, 6}},
    };
    static const struct shape shapes[] = {
        {{1, 1, 1}}, {{1, 25, 41}}, {{1, 32, 32}}, {{1, 67, 3}}, {{1, 7, 11}}};
    struct random random = test_random(1);
    for (size_t number = 0; number < 8 * ARRAY_LENGTH(spaces); number++) {
        struct quantise_problem problem = spaces[number / 8];
        problem.frame = (struct frame_format){2, shapes[number % 5], types[number % 4]};
        problem.channels.is_interleaved = number % 8 >= 4;
        check_noise(&random, problem, number % 3 == 0, number % 5 ? 3 : 101);
    }
}

static void a_frame_of_several_tasks_agrees(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct quantise_problem problem = {
        {2, {{1, 257, 259}}, PIXEL_U8}, {3, true}, SPACE_RGB, 3, {4, 4, 4}};
    check_noise(&random, problem, true, 2);
    problem.space = SPACE_CHANNELS;
    check_noise(&random, problem, false, 2);
}

/* With 49 values a bin, multiplying by a reciprocal would put the edges a bin too low. */
static void a_value_on_an_edge_is_in_the_upper_bin(void **state)
{
    (void)state;
    enum { LOW = 5, STEP = 49, BINS = 5, VALUES = 256 };
    double greys[VALUES][3];
    for (int i = 0; i < VALUES; i++)
        greys[i][0] = greys[i][1] = greys[i][2] = i;
    static const struct quantise_problem spaces[] = {{.space = SPACE_RGB, 3, {1, BINS, 1}},
                                                     {.space = SPACE_HSV, 3, {4, 4, BINS}},
                                                     {.space = SPACE_GREY, 1, {BINS}}};
    for (size_t number = 0; number < 4 * ARRAY_LENGTH(spaces); number++) {
        struct quantise_problem problem = spaces[number / 4];
        problem.frame = (struct frame_format){2, {{1, 1, VALUES}}, types[number % 4]};
        problem.channels = (struct channel_layout){3, true};
        problem.low = LOW;
        problem.high = LOW + BINS * STEP;
        const uint16_t *got = check_quantise(&problem, (const double *)greys, 1);
        for (int i = 0; i < VALUES; i++)
            assert_int_equal(got[i], i < LOW || i >= problem.high ? NO_BIN : (i - LOW) / STEP);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_space_type_and_layout_agrees_with_the_reference),
    cmocka_unit_test(a_frame_of_several_tasks_agrees),
    cmocka_unit_test(a_value_on_an_edge_is_in_the_upper_bin),
};
SUITE(quantise, tests, true);
