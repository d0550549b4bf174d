#include <math.h>

#include "count/count.h"
#include "support/trial.h"

enum pattern { NOISE, FLAT, STRIPES, PATCHES, SCATTERED_GAPS, ONE_GAP, ALL_GAPS, PATTERN_COUNT };

static const struct relation near[] = {{1},          {3},           {0, {0, 1}}, {0, {-2, 3}},
                                       {0, {4, -1}}, {0, {-1, -5}}, {0, {0, 0}}};

static int pattern_bin(struct random *random, enum pattern pattern, struct point at, int bins)
{
    int y = at.at[AXIS_Y], x = at.at[AXIS_X], noise = random_between(random, 0, bins - 1);
    switch (pattern) {
    case FLAT:
        return bins - 1;
    case STRIPES:
        return (at.at[AXIS_Z] % 2 ? y : x) % 2 * (bins - 1);
    case PATCHES:
        return (y / 5 * 131 + x / 37 * 17) % bins;
    case SCATTERED_GAPS:
        return random_between(random, 0, 4) ? noise % 3 * (bins - 1) / 2 : NO_BIN;
    case ONE_GAP: /* just beyond a tile of a GPU, so that only its margin has it */
        return y == 64 && x == 64 ? NO_BIN : noise % 2;
    case ALL_GAPS:
        return NO_BIN;
    default:
        return noise;
    }
}

/* The frames take the patterns in turn, from `first`. */
static void check_count(struct count_problem problem, size_t frames, enum pattern first)
{
    struct random random = test_random((uint64_t)problem.bins);
    struct shape planes = problem.shape;
    planes.size[AXIS_Z] = problem.planes;
    size_t pixels = shape_volume(planes), bins = (size_t)problem.bins;
    uint16_t *input = test_memory(frames * pixels, sizeof *input);
    for (size_t i = 0; i < frames * pixels; i++)
        input[i] = (uint16_t)pattern_bin(&random, (first + i / pixels) % PATTERN_COUNT,
                                         shape_point(planes, i % pixels), problem.bins);
    size_t cells = problem.relation_count * count_cells(&problem);
    const size_t sizes[] = {bins, cells, problem.relation_count * bins};
    struct count_arguments call = {frames, input};
    struct trial trial = {STAGE_COUNT_PAIRS, &problem, frames, &call, sizeof call};
    trial_input(&trial, &call.planes, frames * pixels * sizeof *input);
    trial_output(&trial, &call.histograms, frames * sizes[0] * sizeof(uint64_t));
    trial_output(&trial, &call.counts, frames * sizes[1] * sizeof(uint64_t));
    trial_output(&trial, &call.pairs, frames * sizes[2] * sizeof(uint64_t));
    trial_output(&trial, &call.probabilities, frames * cells * sizeof(float));
    const struct count_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    count_reference(&problem, reference);
    const uint64_t *tables[][2] = {{tuned->histograms, reference->histograms},
                                   {tuned->counts, reference->counts},
                                   {tuned->pairs, reference->pairs}};
    for (int output = 0; output < (int)ARRAY_LENGTH(tables); output++) {
        const uint64_t *got = tables[output][0], *expected = tables[output][1];
        for (size_t i = 0; i < frames * sizes[output]; i++)
            expect(got[i] == expected[i], "%zu bins, full %d: output %d has %ju at %zu, not %ju",
                   bins, problem.is_full, output, (uintmax_t)got[i], i, (uintmax_t)expected[i]);
    }
    for (size_t i = 0; i < frames * cells; i++)
        expect_near(tuned->probabilities[i], reference->probabilities[i], 0);
}

static void check_both_kinds(struct count_problem problem, size_t frames, enum pattern first)
{
    check_count(problem, frames, first);
    problem.is_full = true;
    check_count(problem, frames, first);
}

static struct count_problem near_problem(int height, int width, int planes, int bins)
{
    return (struct count_problem){{{1, height, width}}, planes, bins, false,
                                  ARRAY_LENGTH(near),   near};
}

static void awkward_sizes_agree_with_the_reference(void **state)
{
    (void)state;
    static const int sizes[][2] = {{1, 1},   {1, 67},  {67, 1},   {2, 3},
                                   {32, 32}, {33, 31}, {101, 103}};
    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
        check_both_kinds(near_problem(sizes[i][0], sizes[i][1], 1, 2 + (int)i), PATTERN_COUNT,
                         NOISE);
}

/* On either side of where a GPU's tables leave shared memory, for each kind. */
static void tables_of_every_size_agree(void **state)
{
    (void)state;
    check_both_kinds(near_problem(37, 70, 1, 96), 5, NOISE);
    check_both_kinds(near_problem(37, 70, 1, 97), 5, NOISE);
    static const int bins[] = {614, 615, 4096, LIMIT_BINS};
    for (size_t i = 0; i < ARRAY_LENGTH(bins); i++)
        check_count(near_problem(37, 70, 1, bins[i]), 5, NOISE);
    check_count((struct count_problem){{{1, 37, 70}}, 1, 4096, true, 1, near}, 1, NOISE);
}

static void far_partners_and_those_beyond_the_frame_agree(void **state)
{
    (void)state;
    static const struct relation lists[][4] = {
        {{16}, {0, {-16, 16}}, {0, {16, -16}}, {1}},
        {{17}, {0, {-17, 2}}, {0, {3, -17}}, {1}},
        {{18}, {19}, {42}, {43}},
        {{0, {18, 42}}, {0, {-18, -42}}, {0, {19, 0}}, {0, {0, -43}}},
        {{LIMIT_IMAGE_SIDE}, {0, {-LIMIT_IMAGE_SIDE, LIMIT_IMAGE_SIDE}}, {44}, {100}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        check_both_kinds((struct count_problem){{{1, 19, 43}}, 1, 5, false, 4, lists[i]}, 5, NOISE);
    for (size_t i = 0; i < 2; i++)
        check_both_kinds((struct count_problem){{{1, 81, 82}}, 1, 3, false, 1, lists[i]}, 2,
                         SCATTERED_GAPS);
}

static void all_planes_add_to_their_frame(void **state)
{
    (void)state;
    check_both_kinds(near_problem(35, 41, 3, 24), PATTERN_COUNT, NOISE);
    check_both_kinds(near_problem(5, 7, LIMIT_CHANNELS, 100), 3, STRIPES);
}

static void many_tiny_frames_stay_apart(void **state)
{
    (void)state;
    check_both_kinds((struct count_problem){{{1, 3, 4}}, 1, 3, false, 2, near + 1}, 301, NOISE);
}

/* The CPU cuts these into bands, except for a matrix of more than 256 bins. */
static void frames_of_several_bands_agree(void **state)
{
    (void)state;
    static const struct relation relations[] = {{1}, {0, {-2, 1}}};
    struct count_problem problem = {{{1, 259, 263}}, 1, 7, false, 2, relations};
    check_both_kinds(problem, 2, PATCHES);
    problem.is_full = true;
    for (problem.bins = 256; problem.bins <= 257; problem.bins++)
        check_count(problem, 1, NOISE);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(awkward_sizes_agree_with_the_reference),
    cmocka_unit_test(tables_of_every_size_agree),
    cmocka_unit_test(far_partners_and_those_beyond_the_frame_agree),
    cmocka_unit_test(all_planes_add_to_their_frame),
    cmocka_unit_test(many_tiny_frames_stay_apart),
    cmocka_unit_test(frames_of_several_bands_agree),
};
SUITE(count, tests, true);
