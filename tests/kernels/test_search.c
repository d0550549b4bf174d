/* The search stage against its reference, at right angles, where turning is exact. */
#include <stdio.h>

#include "score/score.h"
#include "search/search.h"
#include "support/hard_frames.h"
#include "support/trial.h"

static const float plane_angles[][ANGLE_COUNT] = {{0, 0, 0}, {0, 0, 90}, {0, 0, -90}};
static const float space_angles[][ANGLE_COUNT] = {{0, 0, 0}, {0, 90, 0}, {90, -90, 180}};

struct search_case {
    struct search_problem problem;
    const double *bank;
    const void *frames;
    size_t frame_count;
    const char *label;
};

static double *ball(struct shape window)
{
    double *weights = test_memory(shape_volume(window), sizeof *weights);
    for (size_t i = 0; i < shape_volume(window); i++) {
        double squares = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            squares += pow(shape_point(window, i).at[axis] - (window.size[axis] - 1) / 2.0, 2);
        weights[i] = fmin(fmax(window.size[AXIS_X] / 2.0 - sqrt(squares), 0), 1);
    }
    return weights;
}

static struct search_case make_case(struct random *random, struct frame_format format, int side,
                                    int templates, bool weights_vary, int padding)
{
    bool is_volume = format.axis_count == 3;
    struct shape window = {{is_volume ? side : 1, side, side}}, map = format.shape;
    struct point origin = point_make(is_volume ? -padding : 0, -padding, -padding);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        map.size[axis] += 1 - window.size[axis] - 2 * origin.at[axis];
    size_t size = shape_volume(window);
    double *core = ball(window), *weights = test_memory((size_t)templates * size, sizeof *weights);
    for (size_t i = 0; i < (size_t)templates * size; i++)
        weights[i] = weights_vary && core[i % size] < 1 ? rint(4 * random_uniform(random)) / 4
                                                        : core[i % size];
    for (size_t i = 0; weights_vary && i < size; i++)
        core[i] = floor(core[i]);
    struct search_case own = {
        {format,
         {format.axis_count, origin, map, window},
         .expects_gaps = format.mask || padding,
         .template_count = templates,
         .rotation_count = 3,
         .angles = is_volume ? *space_angles : *plane_angles,
         .weights = weights,
         .weights_vary = weights_vary,
         .core = core},
        random_image(random, (struct shape){{templates, 1, (int)size}}).pixels,
    };
    assert_true(search_divide(&own.problem));
    return own;
}

static const struct search_arguments *run_pairs(struct search_case *own, size_t part, size_t first,
                                                size_t count)
{
    struct search_problem *problem = &own->problem;
    size_t frames = problem->most_frames = own->frame_count,
           templates = (size_t)problem->template_count;
    struct search_arguments call = {frames, own->frames, own->bank,      part,
                                    first,  count,       .parts_held = 1};
    struct trial trial = {STAGE_SEARCH, problem, frames, &call, sizeof call, &call.is_prepared};
    trial_input(&trial, &call.frames,
                frames * shape_volume(problem->frame.shape) * pixel_size(problem->frame.type));
    trial_input(&trial, &call.bank,
                templates * shape_volume(problem->parts.window) * sizeof(double));
    trial_sums(&trial, &call.keys, frames * shape_volume(problem->parts.step) * sizeof(int64_t));
    trial_sums(&trial, &call.sums, frames * templates * SCORE_SUMS * sizeof(int64_t));
    return trial_run(&trial);
}

/* Returns the largest error. */
static double check_frame(const struct search_case *own, const struct search_arguments *got,
                          size_t frame)
{
    const struct search_problem *problem = &own->problem;
    struct tile_place place = tiling_place(&problem->parts, got->part);
    double(*sums)[SCORE_SUMS] = test_memory((size_t)problem->template_count, sizeof *sums),
    worst = 0;
    for (size_t i = 0; i < shape_volume(problem->parts.step); i++) {
        struct point offset = shape_point(problem->parts.step, i);
        int64_t key = got->keys[frame * shape_volume(problem->parts.step) + i];
        double best = NAN, winners = NAN;
        for (int variant = 0;
             shape_contains(place.scores, offset) && variant < search_variants(problem);
             variant++) {
            double score = search_reference(problem, own->frames, own->bank, frame, variant,
                                            point_add(place.in_frame, offset));
            best = fmax(best, score);
            winners = key && variant == key_variant(key) ? score : winners;
            for (int sum = 0; !isnan(score) && sum < SCORE_SUMS; sum++)
                sums[variant / problem->rotation_count][sum] += sum == SCORES_COUNTED ? 1
                                                                : sum == SCORES_SUMMED
                                                                    ? score
                                                                    : score * score;
        }
        expect(is_near(key_score(key), best, SCORE_TOLERANCE) &&
                   is_near(key_score(key), winners, SCORE_TOLERANCE),
               "%s: place %zu of frame %zu has %g, not %g or its variant's %g", own->label, i,
               frame, key_score(key), best, winners);
        worst = fmax(worst, fabs(key_score(key) - best));
    }
    const int64_t *totals = got->sums + frame * (size_t)problem->template_count * SCORE_SUMS;
    for (int pattern = 0; pattern < problem->template_count; pattern++, totals += SCORE_SUMS) {
        expect_near((double)totals[SCORES_COUNTED], sums[pattern][SCORES_COUNTED], 0);
        for (int sum = SCORES_SUMMED; sum < SCORE_SUMS; sum++)
            expect_near((double)totals[sum] / search_fixed_point(problem), sums[pattern][sum],
                        2e-5 * sums[pattern][SCORES_COUNTED]);
    }
    return worst;
}

static double check_case(struct search_case *own)
{
    double worst = 0;
    for (size_t part = 0; part < shape_volume(own->problem.parts.tiles); part++) {
        const struct search_arguments *got =
            run_pairs(own, part, 0, size_divide_up((size_t)search_variants(&own->problem), 2));
        for (size_t frame = 0; frame < own->frame_count; frame++)
            worst = fmax(worst, check_frame(own, got, frame));
    }
    return worst;
}

static void hard_frames_agree_with_the_reference(void **state)
{
    (void)state;
    static const enum pixel_type types[] = {PIXEL_F64, PIXEL_F32, PIXEL_U16, PIXEL_F32, PIXEL_U8};
    for (int number = 0; number < 36; number++) {
        struct random random = test_random((uint64_t)number);
        bool is_volume = number % 6 == 5;
        int side = is_volume ? random_between(&random, 3, 4) : random_between(&random, 4, 7);
        struct frame_format format = {
            is_volume ? 3 : 2,
            {{is_volume ? 6 : 1, is_volume ? 26 : 34, random_between(&random, 42, 80)}},
            types[number % 5]};
        format.mask = number % 7 == 3 ? hard_mask(format.shape, &random) : NULL;
        struct search_case own = make_case(&random, format, side, 1 + (number % 4 == 0),
                                           number / 6 % 2, number % 11 == 4 ? side / 2 : 0);
        struct tiling *parts = &own.problem.parts;
        if (number % 4 == 1) {
            parts->tiles.size[AXIS_X] = 2;
            parts->step.size[AXIS_X] = parts->map.size[AXIS_X] / 2 + 3;
        }
        int scene_count = format.type < PIXEL_F32 ? FIRST_FLOATING_SCENE : SCENE_COUNT;
        const enum scene scenes[] = {number % scene_count, (number * 5 + 7) % scene_count};
        own.frames = hard_frames(&format, scenes, own.frame_count = 2, &random);
        own.label = test_text("case %d, scenes %d and %d", number, scenes[0], scenes[1]);
        check_case(&own);
    }
}

static void the_bounds_hold_at_the_edge_of_trust(void **state)
{
    (void)state;
    struct random random = test_random(100);
    struct frame_format format = {2, {{1, 44, 48}}, PIXEL_F32};
    double worst = 0;
    for (int kind = 0; kind < 2 * FEATURE_COUNT; kind++) {
        bool vary = kind >= FEATURE_COUNT;
        struct search_case own = make_case(&random, format, 6, 1, vary, 0);
        /* Spreads by a float32 transform give way to far fainter features. */
        own.frames = brightening_frames(format.shape, kind % FEATURE_COUNT, own.frame_count = 5,
                                        vary ? 0.4 : 1.6, 20, &random);
        own.label = test_text("kind %d", kind);
        worst = fmax(worst, check_case(&own));
    }
    printf("# the largest error at the edge of trust is %.1e\n", worst);
    expect(worst < SCORE_TOLERANCE / 2, "the bounds have too little margin: %g", worst);
}

/* Long rows, whose last pass has other threads than a short one's. */
static void pairs_in_any_grouping_give_the_same_bits(void **state)
{
    (void)state;
    static const int widths[] = {40, 250, 310, 1000};
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(widths); i++) {
        struct random random = test_random(200 + i);
        struct frame_format format = {2, {{1, 9, widths[i / 2]}}, PIXEL_F32};
        struct search_case own = make_case(&random, format, 4, 3, i % 2, 0);
        own.frames =
            hard_frames(&format, (enum scene[]){SCENE_NOISE}, own.frame_count = 1, &random);
        own.label = test_text("width %d", widths[i / 2]);
        const struct search_arguments *all = run_pairs(&own, 0, 0, 5),
                                      *some = run_pairs(&own, 0, 0, 2),
                                      *rest = run_pairs(&own, 0, 2, 3);
        check_frame(&own, all, 0);
        for (size_t place = 0; place < shape_volume(own.problem.parts.step); place++)
            assert_int_equal(all->keys[place], some->keys[place] > rest->keys[place]
                                                   ? some->keys[place]
                                                   : rest->keys[place]);
        for (int sum = 0; sum < 3 * SCORE_SUMS; sum++)
            assert_int_equal(all->sums[sum], some->sums[sum] + rest->sums[sum]);
    }
}

static void keys_order_scores_and_then_variants(void **state)
{
    (void)state;
    const float scores[] = {-1, -0.25F, 0, 1e-30F, 0.5F, 1};
    int64_t before = 0;
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(scores); i++) {
        int variant = i % 2 ? 0 : (1 << 30) - 1;
        int64_t key = score_key(scores[i / 2], variant);
        assert_true(key > before && key_score(key) == scores[i / 2] && key_variant(key) == variant);
        before = key;
    }
    assert_true(isnan(key_score(0)));
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(keys_order_scores_and_then_variants),
    cmocka_unit_test(hard_frames_agree_with_the_reference),
    cmocka_unit_test(the_bounds_hold_at_the_edge_of_trust),
    cmocka_unit_test(pairs_in_any_grouping_give_the_same_bits),
};
SUITE(search, tests, true);
