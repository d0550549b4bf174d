#include <stdlib.h>

#include "correlate/correlate.h"
#include "support/pairs.h"
#include "support/pixels.h"

#define TOLERANCE 2e-4

/* Windows side by side, and a margin that none of them covers. */
struct scene {
    struct correlate_problem problem;
    struct window_grid grid;
    struct shape frame;
    size_t pairs;
    double *images[2];
};

static double *pixel_of(const struct scene *scene, int image, size_t window, struct point within)
{
    size_t nodes = shape_volume(scene->grid.nodes);
    struct point corner =
        window_corner(&scene->grid, shape_point(scene->grid.nodes, window % nodes));
    return scene->images[image] + window / nodes * shape_volume(scene->frame) +
           shape_index(scene->frame, point_add(corner, within));
}

/* Adds the window's first image to its second, rolled round by `lag`. */
static void add_echo(const struct scene *scene, size_t window, struct point lag, double share)
{
    struct shape shape = scene->grid.window;
    for (size_t i = 0; i < shape_volume(shape); i++) {
        struct point from = shape_point(shape, i), to = point_add(from, lag);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            to.at[axis] = (to.at[axis] + shape.size[axis]) % shape.size[axis];
        *pixel_of(scene, 1, window, to) += share * *pixel_of(scene, 0, window, from);
    }
}

static void fill_window(const struct scene *scene, int image, size_t window, double share,
                        double value)
{
    struct shape shape = scene->grid.window;
    for (size_t i = 0; (double)i < share * (double)shape_volume(shape); i++)
        *pixel_of(scene, image, window, shape_point(shape, i)) = value;
}

/* No shift, whose neighbours wrap round; the last lag; the edge of the range; and any lag. */
static struct point lag_for(struct random *random, struct shape shape, size_t window)
{
    struct point lag;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int side = shape.size[axis], most = int_max(side / 2 - 1, 0);
        const int lags[] = {0, -1, axis == AXIS_X ? side / 2 : 0, most,
                            random_between(random, -most, most)};
        lag.at[axis] = lags[window % ARRAY_LENGTH(lags)];
    }
    return lag;
}

static struct scene make_scene(struct random *random, struct shape window, struct shape nodes,
                               size_t pairs)
{
    struct scene scene = {
        {window.size[AXIS_Z] > 1 ? 3 : 2, window}, {window, window, nodes}, .pairs = pairs};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        scene.frame.size[axis] = window.size[axis] * nodes.size[axis] + axis;
    scene.images[0] = random_values(random, pairs * shape_volume(scene.frame), 100);
    scene.images[1] = random_values(random, pairs * shape_volume(scene.frame), 20);
    for (size_t i = 0; i < pairs * shape_volume(nodes); i++) {
        struct point lag = lag_for(random, window, i);
        add_echo(&scene, i, lag, 1);
        add_echo(&scene, i, point_add(lag, point_make(0, 0, 1)), 0.5);
        add_echo(&scene, i, point_add(lag, point_make(1, 1, 1)), 0.3);
    }
    return scene;
}

static struct trial trial_of(const struct scene *scene, enum pixel_type type, struct box nodes)
{
    size_t pixels = shape_volume(scene->frame), node_count = shape_volume(scene->grid.nodes);
    struct correlate_arguments *own = test_memory(1, sizeof *own);
    *own = (struct correlate_arguments){
        {type, {window_corner(&scene->grid, nodes.corner), scene->frame}},
        scene->grid,
        nodes,
        0x1p30,
        scene->pairs,
        .judges = true};
    struct trial trial = {STAGE_CORRELATE, &scene->problem, scene->pairs, own, sizeof *own};
    size_t skipped = shape_index(scene->frame, own->images.region.corner);
    size_t count = scene->pairs * pixels - skipped;
    for (int image = 0; image < 2; image++) {
        own->images.pixels[image] = pixels_of_type(scene->images[image] + skipped, count, type);
        own->images.strides[image] = pixels;
        trial_input(&trial, &own->images.pixels[image], count * pixel_size(type));
    }
    if (scene->problem.is_ensemble)
        trial_sums(&trial, &own->sums,
                   node_count * ensemble_stride(scene->grid.window) * sizeof(int64_t));
    else
        trial_output(&trial, &own->vectors, scene->pairs * node_count * sizeof(struct vector));
    return trial;
}

static const struct correlate_arguments *correlate(const struct trial *trial)
{
    return trial_run(trial);
}

static const struct vector *check_vectors(const struct scene *scene, enum pixel_type type)
{
    struct trial trial = trial_of(scene, type, (struct box){.shape = scene->grid.nodes});
    const struct correlate_arguments *reference = trial_call(&trial);
    expect_success(correlate_reference(&scene->problem, reference));
    const struct vector *got = correlate(&trial)->vectors, *expected = reference->vectors;
    for (size_t i = 0; i < scene->pairs * shape_volume(scene->grid.nodes); i++) {
        expect_vector_near(&got[i], &expected[i], TOLERANCE);
        expect_near(got[i].evidence, expected[i].evidence, 0.01 * (1 + expected[i].evidence));
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            expect_near(fminf(got[i].uncertainty[axis], 1), fminf(expected[i].uncertainty[axis], 1),
                        2e-3);
    }
    return got;
}

/* A GPU has a kernel for each of the first twelve, and cuFFT for the last. The CPU takes sides that
 * are multiples of 8 in SIMD lanes. */
static const struct shape windows[] = {
    {{1, 16, 16}}, {{1, 32, 32}}, {{1, 64, 64}}, {{16, 16, 16}}, {{1, 8, 8}},
    {{1, 12, 12}}, {{1, 20, 20}}, {{1, 24, 24}}, {{1, 36, 36}},  {{1, 40, 40}},
    {{1, 48, 48}}, {{1, 60, 60}}, {{1, 7, 7}},   {{1, 9, 20}},   {{1, 32, 16}},
    {{1, 4, 37}},  {{5, 6, 7}},   {{4, 16, 16}}, {{1, 8, 24}},   {{1, 40, 56}},
    {{1, 48, 8}},  {{1, 29, 29}}, {{1, 63, 5}},  {{4, 34, 5}},   {{1, 6, 70}}};

static void every_window_and_type_agrees_with_the_reference(void **state)
{
    (void)state;
    for (size_t number = 0; number < ARRAY_LENGTH(windows); number++) {
        struct random random = test_random(number);
        struct scene scene = make_scene(&random, windows[number], (struct shape){{1, 1, 3}}, 3);
        for (int type = 0; type < 3; type++) {
            const struct vector *got = check_vectors(&scene, working_type(type));
            expect_near(got[0].displacement[AXIS_X], 0.2, 0.3);
            expect_near(got[1].displacement[AXIS_Y], -1, 0.4);
            assert_int_equal(got[2].status, FLAG_OUT_OF_RANGE);
        }
    }
}

static void gaps_and_blanks_are_flagged_and_spoil_no_neighbour(void **state)
{
    (void)state;
    for (size_t number = 0; number < ARRAY_LENGTH(windows); number++) {
        struct random random = test_random(20 + number);
        struct scene scene = make_scene(&random, windows[number], (struct shape){{1, 1, 7}}, 1);
        fill_window(&scene, 0, 0, 1, NAN);
        fill_window(&scene, 1, 1, 0.2, NAN);
        fill_window(&scene, 1, 2, 0.7, NAN);
        fill_window(&scene, 0, 3, 1, 0);
        fill_window(&scene, 1, 4, 1, 0.1 + random_uniform(&random));
        fill_window(&scene, 0, 4, 0.1, NAN);
        for (size_t i = 0; i < shape_volume(scene.frame); i++)
            scene.images[1][i] *= 1e-3;
        const uint32_t statuses[] = {FLAG_MASKED, 0, FLAG_MASKED, FLAG_BLANK, FLAG_BLANK, 0, 0};
        const struct vector *got = check_vectors(&scene, PIXEL_F32);
        for (size_t i = 0; i < ARRAY_LENGTH(statuses); i++)
            assert_int_equal(got[i].status & ~VECTOR_BROAD, statuses[i]);
    }
}

static void converged_windows_are_left_alone_whatever_their_pixels(void **state)
{
    (void)state;
    enum { NODES = 5, COUNT = 2 * NODES, CONVERGED = 0x3E3 };
    for (size_t number = 0; number < ARRAY_LENGTH(windows); number++) {
        struct random random = test_random(100 + number);
        struct scene scene = make_scene(&random, windows[number], (struct shape){{1, 1, NODES}}, 2);
        struct trial trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
        const struct vector *expected = correlate(&trial)->vectors;
        struct vector measured[COUNT] = {0};
        for (size_t i = 0; i < COUNT; i++) {
            measured[i].status = CONVERGED >> i & 1 ? VECTOR_CONVERGED : 0;
            fill_window(&scene, 0, i, measured[i].status ? 0.5 : 0, i % 2 ? NAN : 1e30);
        }
        trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
        struct correlate_arguments *own = (struct correlate_arguments *)trial.arguments;
        own->measured = measured;
        trial_input(&trial, &own->measured, sizeof measured);
        const struct vector *got = correlate(&trial)->vectors;
        for (size_t i = 0; i < COUNT; i++) {
            if (measured[i].status)
                assert_int_equal(got[i].status, TRIAL_GARBAGE * 0x01010101U);
            else
                expect_vector_near(&got[i], &expected[i], TOLERANCE);
        }
    }
}

static void a_constant_window_is_blank_however_large(void **state)
{
    (void)state;
    const struct shape shapes[] = {{{48, 24, 24}}, {{32, 32, 32}}, {{28, 28, 28}},
                                   {{1, 64, 64}},  {{1, 63, 64}},  {{1, 96, 96}}};
    for (size_t number = 0; number < ARRAY_LENGTH(shapes); number++) {
        struct random random = test_random(70 + number);
        enum { NODES = 24 };
        struct scene scene = make_scene(&random, shapes[number], (struct shape){{1, 1, NODES}}, 1);
        for (size_t i = 0; i < NODES; i++)
            fill_window(&scene, (int)(i % 2), i, 1, 0.1 + random_uniform(&random));
        struct trial trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
        const struct vector *got = correlate(&trial)->vectors;
        for (size_t i = 0; i < NODES; i++)
            assert_int_equal(got[i].status, FLAG_BLANK);
    }
}

static void a_much_fainter_image_gives_the_same_vectors(void **state)
{
    (void)state;
    for (size_t number = 0; number <= ARRAY_LENGTH(windows); number++) {
        struct random random = test_random(130 + number);
        struct shape window =
            number < ARRAY_LENGTH(windows) ? windows[number] : (struct shape){{32, 32, 32}};
        struct scene scene = make_scene(&random, window, (struct shape){{1, 1, 2}}, 1);
        struct trial trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
        const struct vector *expected = correlate(&trial)->vectors;
        for (size_t node = 0; node < 2; node++)
            for (size_t i = 0; i < shape_volume(window); i++)
                *pixel_of(&scene, (int)node, node, shape_point(window, i)) *= 0x1p-22;
        trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
        const struct vector *got = correlate(&trial)->vectors;
        for (size_t node = 0; node < 2; node++)
            expect_vector_near(&got[node], &expected[node], TOLERANCE);
    }
}

/* Its direct sum is slow, so only one of these windows has one. */
static void the_largest_fused_cube_agrees_with_the_reference(void **state)
{
    (void)state;
    struct random random = test_random(40);
    struct scene scene =
        make_scene(&random, (struct shape){{32, 32, 32}}, (struct shape){{1, 1, 2}}, 1);
    fill_window(&scene, 0, 0, 1, 7.3);
    fill_window(&scene, 1, 1, 0.1, NAN);
    const struct vector *got = check_vectors(&scene, PIXEL_F32);
    expect_near(got[1].displacement[AXIS_Z], -1, 0.3);

    /* The shared memory of most GPUs takes it in two phases. */
    struct trial trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
    setenv("SLABCORR_GPU_SHARED_KIB", "99", 1);
    const struct vector *phased = correlate(&trial)->vectors;
    unsetenv("SLABCORR_GPU_SHARED_KIB");
    expect_vector_near(&phased[1], &got[1], 1e-5);
    expect_near(phased[1].uncertainty[AXIS_Z], got[1].uncertainty[AXIS_Z], 1e-5);
}

static void more_windows_than_one_group_of_transforms(void **state)
{
    (void)state;
    struct random random = test_random(41);
    struct scene scene =
        make_scene(&random, (struct shape){{1, 4, 65}}, (struct shape){{1, 3, 683}}, 2);
    /* Whole numbers would make ties in so small a window. */
    for (size_t i = 0; i < scene.pairs * shape_volume(scene.frame); i++)
        scene.images[0][i] += random_uniform(&random);
    check_vectors(&scene, PIXEL_F32);
}

static void windows_may_overlap_or_leave_gaps(void **state)
{
    (void)state;
    const int steps[] = {1, 5, 16, 23};
    for (size_t number = 0; number < ARRAY_LENGTH(steps); number++) {
        struct random random = test_random(42 + number);
        struct scene scene =
            make_scene(&random, (struct shape){{1, 8, 16}}, (struct shape){{1, 2, 28}}, 2);
        for (size_t i = 0; i < scene.pairs * shape_volume(scene.frame); i++)
            scene.images[0][i] += random_uniform(&random);
        scene.grid.step.size[AXIS_X] = steps[number];
        scene.grid.nodes.size[AXIS_X] = 19;
        check_vectors(&scene, PIXEL_F32);
    }
}

static void a_tile_has_the_bits_of_the_whole_and_writes_nothing_else(void **state)
{
    (void)state;
    const struct shape shapes[] = {{{1, 16, 16}}, {{16, 16, 16}}, {{5, 6, 7}}};
    for (size_t number = 0; number < ARRAY_LENGTH(shapes); number++) {
        struct random random = test_random(50 + number);
        struct shape nodes = {{number ? 2 : 1, 3, 3}};
        struct scene scene = make_scene(&random, shapes[number], nodes, 2);
        scene.grid.step.size[AXIS_Y] = 5;
        struct box part = {point_make(number > 0, 1, 0), {{1, 1, 3}}};
        struct trial all = trial_of(&scene, PIXEL_U16, (struct box){.shape = nodes}),
                     some = trial_of(&scene, PIXEL_U16, part);
        const struct vector *whole = correlate(&all)->vectors, *tile = correlate(&some)->vectors;
        for (size_t i = 0; i < scene.pairs * shape_volume(nodes); i++) {
            struct point node = shape_point(nodes, i % shape_volume(nodes));
            if (shape_contains(part.shape, point_subtract(node, part.corner)))
                expect_vector_near(&tile[i], &whole[i], 0);
            else
                assert_int_equal(tile[i].status, TRIAL_GARBAGE * 0x01010101U);
        }
    }
}

static void ensembles_agree_with_the_reference(void **state)
{
    (void)state;
    const struct shape shapes[] = {{{1, 16, 16}}, {{1, 9, 20}}, {{5, 6, 7}}, {{1, 6, 70}}};
    for (size_t number = 0; number < ARRAY_LENGTH(shapes); number++) {
        struct random random = test_random(60 + number);
        enum { NODES = 5, PAIRS = 3 };
        struct scene scene =
            make_scene(&random, shapes[number], (struct shape){{1, 1, NODES}}, PAIRS);
        scene.problem.is_ensemble = true;
        for (size_t pair = 0; pair < PAIRS; pair++) {
            fill_window(&scene, 0, pair * NODES + 1, pair == 0, NAN);
            fill_window(&scene, 0, pair * NODES + 3, 1, NAN);
            fill_window(&scene, 1, pair * NODES + 4, 1, pair ? NAN : 3);
        }
        struct trial trial = trial_of(&scene, PIXEL_F32, (struct box){.shape = scene.grid.nodes});
        const struct correlate_arguments *reference = trial_call(&trial);
        expect_success(correlate_reference(&scene.problem, reference));
        const int64_t *got = correlate(&trial)->sums, *expected = reference->sums;
        size_t stride = ensemble_stride(shapes[number]);
        for (size_t i = 0; i < NODES * stride; i++)
            expect_near((double)got[i], (double)expected[i],
                        i % stride == stride - ENSEMBLE_EXTRAS + ENSEMBLE_UNMASKED ? 0
                                                                                   : 0x1p30 * 0.01);
        struct vector vectors[NODES];
        expect_success(ensemble_vectors(&scene.problem, got, NODES, vectors));
        const uint32_t statuses[] = {0, 0, FLAG_OUT_OF_RANGE, FLAG_MASKED, FLAG_BLANK};
        for (size_t i = 0; i < NODES; i++)
            assert_int_equal(vectors[i].status, statuses[i]);
        expect_near(vectors[1].displacement[AXIS_Y], -1, 0.3);
        expect_near(vectors[1].score, 0.85, 0.1);
    }
}

static void a_plane_without_a_peak_has_the_least_ratio(void **state)
{
    (void)state;
    struct correlate_problem problem = {2, {{1, 8, 8}}, true};
    int64_t sums[64 + ENSEMBLE_EXTRAS] = {[64] = 100, 100, 1};
    struct vector vector;
    expect_success(ensemble_vectors(&problem, sums, 1, &vector));
    expect_near(vector.peak_ratio, 1, 0);
}

/* As where the pairs moved differently: a tilted Gaussian with wide flanks. Along the row through
 * the highest lag, its top is at 0.3. */
static void an_ensemble_places_a_smeared_peak_by_three_points(void **state)
{
    (void)state;
    enum { SIDE = 32, PIXELS = SIDE * SIDE };
    const struct correlate_problem problem = {2, {{1, SIDE, SIDE}}, true};
    int64_t sums[PIXELS + ENSEMBLE_EXTRAS] = {[PIXELS] = 1 << 30, 1 << 30, 1, 1 << 30};
    for (int i = 0; i < PIXELS; i++) {
        int y = circular_lag(i / SIDE, SIDE), x = circular_lag(i % SIDE, SIDE);
        double along = x - 0.3, shape = exp(-(along * along + y * y + 0.5 * along * y) / 12);
        sums[i] = llrint(0x1p19 * (SIDE - abs(x)) * (SIDE - abs(y)) * shape);
    }
    struct vector vector;
    expect_success(ensemble_vectors(&problem, sums, 1, &vector));
    expect_near(vector.displacement[AXIS_X], 0.3, 1e-3);
    expect_near(vector.displacement[AXIS_Y], 0.075, 1e-3);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(an_ensemble_places_a_smeared_peak_by_three_points),
    cmocka_unit_test(every_window_and_type_agrees_with_the_reference),
    cmocka_unit_test(gaps_and_blanks_are_flagged_and_spoil_no_neighbour),
    cmocka_unit_test(converged_windows_are_left_alone_whatever_their_pixels),
    cmocka_unit_test(a_constant_window_is_blank_however_large),
    cmocka_unit_test(a_much_fainter_image_gives_the_same_vectors),
    cmocka_unit_test(the_largest_fused_cube_agrees_with_the_reference),
    cmocka_unit_test(more_windows_than_one_group_of_transforms),
    cmocka_unit_test(windows_may_overlap_or_leave_gaps),
    cmocka_unit_test(a_tile_has_the_bits_of_the_whole_and_writes_nothing_else),
    cmocka_unit_test(ensembles_agree_with_the_reference),
    cmocka_unit_test(a_plane_without_a_peak_has_the_least_ratio),
};
SUITE(correlate, tests, true);
