#include <stdio.h>

#include "base/text.h"
#include "score/score.h"
#include "support/pixels.h"
#include "support/trial.h"

enum scene {
    SCENE_NOISE,
    SCENE_OFFSET,
    SCENE_BEAM,
    SCENE_FLAT_PATCHES,
    SCENE_SPARSE,
    SCENE_BLANK,
    /* The rest need a floating type. */
    SCENE_SATURATED_PIXEL,
    SCENE_FRACTIONAL_PATCHES,
    SCENE_TINY,
    SCENE_HUGE,
    SCENE_NOT_FINITE,
    SCENE_WIDE_RANGE,
    SCENE_COUNT,
};

enum { FIRST_FLOATING_SCENE = SCENE_SATURATED_PIXEL };

static double scene_pixel(enum scene scene, enum pixel_type type, struct point at,
                          struct random *random)
{
    double noise = random_between(random, 0, 5);
    double chance = random_uniform(random);
    double extreme = type == PIXEL_F64 ? 1e300 : 1e35;
    int patch = (at.at[AXIS_Y] / 23 + at.at[AXIS_X] / 37) % 3;
    switch (scene) {
    case SCENE_OFFSET:
        return (type == PIXEL_U8 ? 240 : 60000) + noise;
    case SCENE_BEAM:
        return noise + (hypot(at.at[AXIS_Y] - 20, at.at[AXIS_X] - 30) < 9 ? 65000 : 0);
    case SCENE_FLAT_PATCHES:
        return patch ? 70 * patch : noise;
    case SCENE_SPARSE:
        return chance < 0.004;
    case SCENE_BLANK:
        return 7;
    case SCENE_SATURATED_PIXEL:
        return chance < 0.0005 ? 4294967294.0 : noise;
    case SCENE_FRACTIONAL_PATCHES:
        return patch ? 0.1 * patch : chance;
    case SCENE_TINY:
        return noise / extreme;
    case SCENE_HUGE:
        return (noise - 2) * extreme;
    case SCENE_NOT_FINITE:
        return chance < 0.002 ? -INFINITY : noise + (chance < 0.02 || patch == 2 ? NAN : 0);
    case SCENE_WIDE_RANGE:
        return patch ? chance * pow(extreme, 2 * patch - 3) : -chance;
    default:
        return 40 * noise + chance;
    }
}

static void *make_frames(const struct frame_format *format, const enum scene *scenes, size_t count,
                         struct random *random)
{
    size_t size = shape_volume(format->shape);
    void *frames = test_memory(count * size, pixel_size(format->type));
    for (size_t i = 0; i < count * size; i++)
        pixel_store(frames, format->type, i,
                    scene_pixel(scenes[i / size], format->type,
                                shape_point(format->shape, i % size), random));
    return frames;
}

/* Scattered pixels and a wide gap, with the first pixel among them. */
static uint8_t *make_mask(struct shape shape, struct random *random)
{
    uint8_t *mask = test_memory(shape_volume(shape), 1);
    int gap = random_between(random, 0, shape.size[AXIS_X]);
    for (size_t i = 0; i < shape_volume(shape); i++) {
        int x = shape_point(shape, i).at[AXIS_X];
        mask[i] = i == 0 || random_uniform(random) < 0.02 || (x >= gap && x < gap + 25) ? 200 : 0;
    }
    return mask;
}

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
        problem.frame.mask = make_mask(problem.frame.shape, &random);

    int scene_count = number % 4 < 2 ? FIRST_FLOATING_SCENE : SCENE_COUNT;
    enum scene scenes[2];
    for (size_t i = 0; i < ARRAY_LENGTH(scenes); i++)
        scenes[i] = (number / 4 * 2 + (int)i) % scene_count;
    check_scores(&problem, make_frames(&problem.frame, scenes, 2, &random), 2,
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
    const void *frames = make_frames(&problem.frame, scenes, ARRAY_LENGTH(scenes), &random);
    check_scores(&problem, frames, ARRAY_LENGTH(scenes), "whole");
    problem.frame.mask = make_mask(problem.frame.shape, &random);
    problem.padding = point_make(0, 30, 2);
    check_scores(&problem, frames, 1, "masked");
}

enum feature { SPIKE, CORNER_SPIKE, ROW, STEP, TONE, FEATURE_COUNT };

/* About unit norm over a tile. */
static double feature_pixel(enum feature feature, int y, int x)
{
    switch (feature) {
    case SPIKE:
        return y == 37 && x == 21;
    case CORNER_SPIKE:
        return y == 0 && x == 0;
    case ROW:
        return y == 5 ? 1.0 / 8 : 0;
    case STEP:
        return y < 24 ? 1.0 / 30 : 0;
    default:
        return y < 24 ? cos(M_PI * x / 4) / 28 : 0;
    }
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

    float(*frames)[SIDE][SIDE] = test_memory(STEPS, sizeof *frames);
    double worst = 0;
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        for (int step = 0; step < STEPS; step++)
            for (int y = 0; y < SIDE; y++)
                for (int x = 0; x < SIDE; x++)
                    frames[step][y][x] =
                        (float)(random_normal(&random) / WINDOW +
                                40 * pow(1.3, step) * feature_pixel(feature, y, x));
        for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
            struct score_problem problem = {{2, {{1, SIDE, SIDE}}, PIXEL_F32}, patterns[i]};
            worst = fmax(worst,
                         check_scores(&problem, frames, STEPS, test_text("feature %d", feature)));
        }
    }
    printf("# the largest error at the edge of trust is %.1e\n", worst);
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
};
SUITE(score, tests, true);
