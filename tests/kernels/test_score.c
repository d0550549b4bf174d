#include <stdio.h>

#include "base/text.h"
#include "common/backend.h"
#include "device/device.h"
#include "score/score_tiling.h"
#include "support/hard_frames.h"
#include "support/trial.h"

/* What SCORE_TOLERANCE is relative to. */
static double score_scale(const struct score_problem *problem, const void *frames, size_t index)
{
    if (problem->method == SCORE_ZNCC)
        return 1;
    struct shape map = score_map_shape(problem);
    struct point corner =
        point_subtract(shape_point(map, index % shape_volume(map)), problem->padding);
    long double pixels = 0, pattern = 0;
    for (size_t i = 0; i < shape_volume(problem->pattern.shape); i++) {
        long double pixel = frame_pixel(&problem->frame, frames, index / shape_volume(map),
                                        point_add(corner, shape_point(problem->pattern.shape, i)));
        pixels += isnan(pixel) ? 0 : pixel * pixel;
        pattern += problem->pattern.pixels[i] * problem->pattern.pixels[i];
    }
    return (double)sqrtl(pixels * pattern) + 1e-33; /* a float has no digits below that */
}

/* Returns the largest error. */
static double check_scores(const struct score_problem *problem, const void *frames, size_t count,
                           const char *label)
{
    size_t map_size = shape_volume(score_map_shape(problem));
    struct score_arguments call = {count, frames};
    struct trial trial = {STAGE_SCORE, problem, count, &call, sizeof call};
    trial_input(&trial, &call.frames,
                count * shape_volume(problem->frame.shape) * pixel_size(problem->frame.type));
    trial_output(&trial, &call.maps, count * map_size * sizeof(float));
    const struct score_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    score_reference(problem, reference);
    const float *got = tuned->maps, *expected = reference->maps;
    double worst = 0;
    for (size_t i = 0; i < count * map_size; i++) {
        double scale = score_scale(problem, frames, i);
        expect(is_near(got[i], expected[i], SCORE_TOLERANCE * scale),
               "%s, %s %s, template %s: score %zu of frame %zu is %g, not %g", label,
               format_shape(problem->frame.shape, 3).text, pixel_type_name(problem->frame.type),
               format_shape(problem->pattern.shape, 3).text, i % map_size, i / map_size, got[i],
               expected[i]);
        expect(problem->method != SCORE_ZNCC || !(fabsf(got[i]) > 1), "a ZNCC is %g", got[i]);
        worst = fmax(worst, fabs((double)got[i] - expected[i]) / scale);
    }
    return worst;
}

struct size_limits {
    int axis_count;
    int least_window, most_window;
    int most_margin;
};

static void check_random_case(struct size_limits limits, int number)
{
    static const enum pixel_type types[] = {PIXEL_U8, PIXEL_U16, PIXEL_F32, PIXEL_F64};
    struct random random = test_random((uint64_t)limits.most_window << 16 | (uint64_t)number);
    struct score_problem problem = {
        .frame = {limits.axis_count, {{1, 1, 1}}, types[number % 4]},
        .method = number % 5 == 4 ? SCORE_PLAIN : SCORE_ZNCC,
    };
    struct shape window = {{1, 1, 1}};
    for (int axis = AXIS_COUNT - limits.axis_count; axis < AXIS_COUNT; axis++) {
        window.size[axis] = random_between(&random, limits.least_window, limits.most_window);
        window.size[axis] += axis == AXIS_X && shape_volume(window) == 1;
        problem.frame.shape.size[axis] =
            window.size[axis] + random_between(&random, 0, limits.most_margin);
        problem.padding.at[axis] = number % 7 == 3 ? window.size[axis] / 2 : 0;
    }
    problem.pattern = random_image(&random, window);
    /* A template with flat parts can be constant under what a mask leaves. */
    for (size_t i = 0; number % 11 == 2 && i < shape_volume(window); i++)
        problem.pattern.pixels[i] = 4 * i < shape_volume(window) ? 1e9 + 1 : 1e9;
    if (number % 3 == 2)
        problem.frame.mask = hard_mask(problem.frame.shape, &random);

    int scene_count = number % 4 < 2 ? FIRST_FLOATING_SCENE : SCENE_COUNT;
    enum scene scenes[2];
    for (size_t i = 0; i < ARRAY_LENGTH(scenes); i++)
        scenes[i] = (number / 4 * 2 + (int)i) % scene_count;
    check_scores(&problem, hard_frames(&problem.frame, scenes, 2, &random), 2,
                 test_text("case %d, scenes %d and %d", number, scenes[0], scenes[1]));
}

static void small_templates_agree_with_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < 96; number++)
        check_random_case((struct size_limits){2, 1, 14, 150}, number);
}

static void large_templates_agree_with_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < 24; number++)
        check_random_case((struct size_limits){2, 25, 66, 60}, number);
}

static void templates_too_large_for_the_f32_path_agree(void **state)
{
    (void)state;
    for (int number = 0; number < 3; number++)
        check_random_case((struct size_limits){2, 129, 140, 12}, number);
}

static void volumes_agree_with_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < 24; number++)
        check_random_case((struct size_limits){3, 1, 7, 36}, number);
}

static void many_large_tiles_agree_with_the_reference(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct score_problem problem = {.frame = {2, {{1, 231, 290}}, PIXEL_U16},
                                    .pattern = random_image(&random, (struct shape){{1, 60, 5}})};
    const enum scene scenes[] = {SCENE_NOISE, SCENE_BEAM, SCENE_SPARSE};
    const void *frames = hard_frames(&problem.frame, scenes, ARRAY_LENGTH(scenes), &random);
    check_scores(&problem, frames, ARRAY_LENGTH(scenes), "whole");
    problem.frame.mask = hard_mask(problem.frame.shape, &random);
    problem.padding = point_make(0, 30, 2);
    check_scores(&problem, frames, 1, "masked");
}

/* A bright feature beside a faint background, with its brightness stepped through the level at
 * which a float32 transform stops being trusted. */
static void the_error_bound_holds_at_the_edge_of_trust(void **state)
{
    (void)state;
    enum { SIDE = 64, WINDOW = 16, STEPS = 12 };
    struct random random = test_random(2);
    struct shape window = {{1, WINDOW, WINDOW}};
    struct image patterns[] = {random_image(&random, window), spot_image(window, 3),
                               random_image(&random, window)};
    for (int i = 0; i < WINDOW * WINDOW; i++)
        patterns[2].pixels[i] = cos(M_PI * i / 4);

    double worst = 0;
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        const float *frames = brightening_frames((struct shape){{1, SIDE, SIDE}}, feature, STEPS,
                                                 1.3, shape_volume(window), &random);
        for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
            struct score_problem problem = {{2, {{1, SIDE, SIDE}}, PIXEL_F32}, patterns[i]};
            worst = fmax(worst,
                         check_scores(&problem, frames, STEPS, test_text("feature %d", feature)));
        }
    }
    printf("# the largest error at the edge of trust is %.1e\n", worst);
    expect(worst < SCORE_TOLERANCE / 2, "the bound has too little margin: %g", worst);
}

/* A GPU's lines are longer, so it needs larger volumes for that. */
static struct shape wide_volume(struct shape on_cpu)
{
    return device_under_test() == DEVICE_CPU ? on_cpu : (struct shape){{90, 62, 64}};
}

static void expect_wide_path(const struct score_problem *problem)
{
    bool is_cpu = device_under_test() == DEVICE_CPU;
    const struct backend backend = {.line_length =
                                        is_cpu ? cpu_backend.line_length : common_line_length};
    struct score_tiling tiling;
    expect_success(score_tiling_create(&tiling, problem, (struct f32_sides){32, is_cpu ? 512 : 128},
                                       &(struct kernel_site){&backend, .spare_bytes = 1}));
    bool is_wide = tiling.unit_pattern != NULL;
    score_tiling_release(&tiling);
    assert_true(is_wide);
}

/* Thin templates spare the reference. */
static void long_templates_and_volumes_agree_on_the_wide_path(void **state)
{
    (void)state;
    static const enum pixel_type types[] = {PIXEL_U16, PIXEL_F32, PIXEL_U8, PIXEL_F64};
    const struct shape shapes[][2] = {{{{1, 40, 580}}, {{1, 1, 520}}},
                                      {{{1, 570, 41}}, {{1, 514, 1}}},
                                      {wide_volume((struct shape){{37, 41, 39}}), {{2, 3, 3}}}};
    for (int number = 0; number < 18; number++) {
        struct random random = test_random(100 + (uint64_t)number);
        const struct shape *own = shapes[number % 3];
        struct score_problem problem = {{number % 3 == 2 ? 3 : 2, own[0], types[number % 4]},
                                        random_image(&random, own[1]),
                                        .method = number % 5 == 4 ? SCORE_PLAIN : SCORE_ZNCC};
        if (number / 3 % 3 == 1)
            problem.frame.mask = hard_mask(own[0], &random);
        if (number / 3 == 5)
            problem.padding =
                point_make(own[1].size[AXIS_Z] / 2, int_min(own[1].size[AXIS_Y] / 2, 9),
                           int_min(own[1].size[AXIS_X] / 2, 9));
        int scene_count = number % 2 ? SCENE_COUNT : FIRST_FLOATING_SCENE;
        const enum scene scenes[] = {number / 2 % scene_count,
                                     (SCENE_COUNT - 1 - number / 2) % scene_count};
        expect_wide_path(&problem);
        check_scores(&problem, hard_frames(&problem.frame, scenes, 2, &random), 2,
                     test_text("wide case %d", number));
    }
}

static void the_wide_paths_bound_holds_at_the_edge_of_trust(void **state)
{
    (void)state;
    enum { STEPS = 5 };
    struct random random = test_random(3);
    const struct shape window = {{2, 2, 8}}, frame = wide_volume((struct shape){{5, 48, 64}});
    struct image pattern = random_image(&random, window);
    double worst = 0;
    for (int kind = 0; kind < 2 * FEATURE_COUNT; kind++) {
        for (size_t i = 0; kind == FEATURE_COUNT && i < shape_volume(window); i++)
            pattern.pixels[i] = cos(M_PI * (double)i / 4);
        struct score_problem problem = {{3, frame, PIXEL_F32}, pattern};
        const float *frames = brightening_frames(frame, kind % FEATURE_COUNT, STEPS, 1.7,
                                                 shape_volume(window), &random);
        expect_wide_path(&problem);
        worst = fmax(worst, check_scores(&problem, frames, STEPS, test_text("kind %d", kind)));
    }
    printf("# the wide path's largest error at the edge of trust is %.1e\n", worst);
    expect(worst < SCORE_TOLERANCE / 2, "the bound has too little margin: %g", worst);
}

static void the_reference_gives_known_answers(void **state)
{
    (void)state;
    const double frame[] = {1, 2, 3, 3, 3, NAN, NAN, 0};
    double pattern[] = {0, 1, 5};
    struct score_problem problem = {{2, {{1, 1, 8}}, PIXEL_F64}, {{{1, 1, 3}}, pattern}};
    float got[6];
    struct score_arguments call = {1, frame, got};
    const double zncc[] = {5 / sqrt(28), 6 / sqrt(84), NAN, NAN, NAN, NAN};
    const double plain[] = {17, 18, 18, 3, 0, 0};
    score_reference(&problem, &call);
    for (size_t i = 0; i < ARRAY_LENGTH(got); i++)
        expect_near(got[i], zncc[i], 1e-7);
    problem.method = SCORE_PLAIN;
    score_reference(&problem, &call);
    for (size_t i = 0; i < ARRAY_LENGTH(got); i++)
        expect_near(got[i], plain[i], 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_reference_gives_known_answers),
    cmocka_unit_test(small_templates_agree_with_the_reference),
    cmocka_unit_test(large_templates_agree_with_the_reference),
    cmocka_unit_test(many_large_tiles_agree_with_the_reference),
    cmocka_unit_test(templates_too_large_for_the_f32_path_agree),
    cmocka_unit_test(volumes_agree_with_the_reference),
    cmocka_unit_test(the_error_bound_holds_at_the_edge_of_trust),
    cmocka_unit_test(long_templates_and_volumes_agree_on_the_wide_path),
    cmocka_unit_test(the_wide_paths_bound_holds_at_the_edge_of_trust),
};
SUITE(score, tests, true);
