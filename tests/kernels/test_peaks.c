#include "peaks/peaks.h"
#include "support/pixels.h"
#include "support/trial.h"

static const struct peaks_arguments *check_peaks(const struct peaks_problem *problem,
                                                 const float *maps, size_t count)
{
    size_t slots = count * problem->wanted, axes = (size_t)problem->axis_count;
    struct peaks_arguments call = {count, maps};
    struct trial trial = {STAGE_PEAKS, problem, count, &call, sizeof call};
    trial_input(&trial, &call.maps, count * shape_volume(problem->map) * sizeof(float));
    trial_output(&trial, &call.positions, slots * axes * sizeof(float));
    trial_output(&trial, &call.scores, slots * sizeof(float));
    trial_output(&trial, &call.counts, count * sizeof(uint64_t));
    trial_output(&trial, &call.places, count * problem->wanted * sizeof(uint32_t));
    const struct peaks_arguments *expected = trial_call(&trial), *got = trial_run(&trial);
    expect_success(peaks_reference(problem, expected));
    assert_memory_equal(got->counts, expected->counts, count * sizeof(uint64_t));
    for (size_t i = 0; i < slots * axes; i++)
        expect_near(got->positions[i], expected->positions[i], 1e-3);
    for (size_t i = 0; i < slots; i++)
        expect_near(got->scores[i], expected->scores[i], 0);
    return got;
}

/* With few levels, most values tie. */
static float *random_maps(struct random *random, size_t size, int levels)
{
    float *maps = test_memory(size, sizeof *maps);
    for (size_t i = 0; i < size; i++) {
        maps[i] = (float)random_between(random, -levels, levels) / (float)levels;
        maps[i] *= maps[i] == 0 && i % 2 ? -1.0F : 1.0F;
        maps[i] = random_uniform(random) < 0.03 ? NAN : maps[i];
    }
    return maps;
}

static void random_maps_agree_with_the_reference(void **state)
{
    (void)state;
    static const int distances[] = {1, 0, 1, 2, 5, 1, 40};
    for (int number = 0; number < 42; number++) {
        struct random random = test_random((uint64_t)number);
        bool volume = number % 4 == 3;
        int most = volume ? 24 : 130;
        struct peaks_problem problem = {
            .axis_count = volume ? 3 : 2,
            .map = {{volume ? random_between(&random, 1, most) : 1,
                     random_between(&random, 1, most), random_between(&random, 1, most)}},
            .distance = distances[number % 7],
            .threshold = number % 5 == 1 ? 0.5F : -INFINITY,
            .wanted = (size_t)random_between(&random, 1, number % 2 ? 20 : 3000),
            .origin = {2, 7.5, -3},
        };
        int levels = number % 3 ? 1 << 20 : 2;
        check_peaks(&problem, random_maps(&random, 3 * shape_volume(problem.map), levels), 3);
    }
}

static void a_large_map_gives_few_or_all_of_its_peaks(void **state)
{
    (void)state;
    struct random random = test_random(100);
    struct peaks_problem problem = {2, {{1, 611, 1030}}, 1, -INFINITY, 100};
    for (int levels = 1; levels <= 1 << 20; levels <<= 10) {
        float *map = random_maps(&random, shape_volume(problem.map), levels);
        problem.wanted = 100;
        assert_int_equal(check_peaks(&problem, map, 1)->counts[0], 100);
        problem.wanted = 200000;
        assert_in_range(check_peaks(&problem, map, 1)->counts[0], 10000, 199999);
    }
}

static void a_plateau_has_one_peak_and_nan_has_none(void **state)
{
    (void)state;
    struct peaks_problem problem = {2, {{1, 40, 50}}, 1, -INFINITY, 5};
    float *map = test_memory(shape_volume(problem.map), sizeof *map);
    assert_int_equal(check_peaks(&problem, map, 1)->counts[0], 1);
    for (size_t i = 0; i < shape_volume(problem.map); i++)
        map[i] = NAN;
    assert_int_equal(check_peaks(&problem, map, 1)->counts[0], 0);
}

static void a_tilted_quadratic_is_located_exactly(void **state)
{
    (void)state;
    const double summit[] = {3.3, 4.8, 5.25};
    struct peaks_problem problem = {3, {{8, 9, 10}}, 1, -INFINITY, 1, {10, 20, 30}};
    float *map = test_memory(shape_volume(problem.map), sizeof *map);
    for (size_t i = 0; i < shape_volume(problem.map); i++) {
        struct point point = shape_point(problem.map, i);
        double z = point.at[0] - summit[0], y = point.at[1] - summit[1],
               x = point.at[2] - summit[2];
        map[i] =
            (float)(1 - 0.01 * (z * z + 2 * y * y + x * x + 1.5 * x * y - 0.5 * z * x + z * y));
    }
    const float *position = check_peaks(&problem, map, 1)->positions;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        expect_near(position[axis], problem.origin[axis] + summit[axis], 1e-4);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(random_maps_agree_with_the_reference),
    cmocka_unit_test(a_large_map_gives_few_or_all_of_its_peaks),
    cmocka_unit_test(a_plateau_has_one_peak_and_nan_has_none),
    cmocka_unit_test(a_tilted_quadratic_is_located_exactly),
};
SUITE(peaks, tests, true);
