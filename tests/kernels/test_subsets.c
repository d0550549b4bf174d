#include "deform/deform.h"
#include "subsets/subsets.h"
#include "support/pairs.h"

/* What is left after a last step, which rounding may give to one version and not the other. */
#define TOLERANCE 2e-3

enum { PAIRS = 2, WAVES = 16 };

/* The second image is the first under an affine map, with another gain and offset. */
struct scene {
    struct shape frame;
    int first_axis;
    struct window_grid grid;
    double *images[2];
    struct vector *truths, *starts;
    struct gradient slopes;
    double bend; /* of every component, by y squared and by y times x */
    int rounds;  /* that it takes to invert the map */
};

static void displace(const struct scene *scene, size_t pair, const double *place, double *moved)
{
    for (int i = 0; i < AXIS_COUNT; i++) {
        moved[i] = i < scene->first_axis ? 0 : 0.7 - 0.3 * i - 0.4 * (double)pair;
        for (int j = 0; j < AXIS_COUNT; j++)
            moved[i] += scene->slopes.of[i][j] * (place[j] - scene->frame.size[j] / 2.0);
        double y = place[AXIS_Y] - scene->frame.size[AXIS_Y] / 2.0,
               x = place[AXIS_X] - scene->frame.size[AXIS_X] / 2.0;
        moved[i] += i < scene->first_axis ? 0 : scene->bend * y * (y - x);
    }
}

static void add_wave(struct random *random, const struct scene *scene)
{
    double frequency[AXIS_COUNT], phase = 2 * M_PI * random_uniform(random);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        frequency[axis] = 1.6 * random_uniform(random) - 0.8;
    size_t pixels = shape_volume(scene->frame);
    for (size_t i = 0; i < PAIRS * pixels; i++) {
        struct point at = shape_point(scene->frame, i % pixels);
        double origin[AXIS_COUNT] = {0}, moved[AXIS_COUNT] = {0}, angles[] = {phase, phase};
        for (int round = 0; round < scene->rounds; round++) {
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                origin[axis] = at.at[axis] - moved[axis];
            displace(scene, i / pixels, origin, moved);
        }
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            angles[0] += frequency[axis] * at.at[axis];
            angles[1] += frequency[axis] * origin[axis];
        }
        scene->images[0][i] += 120.0 / WAVES + 10 * sin(angles[0]);
        scene->images[1][i] += 140.0 / WAVES + 8 * sin(angles[1]);
    }
}

/* `turn` is 0, or else the share of a third of a turn about the volume's diagonal. */
static struct scene make_bent_scene(struct random *random, struct shape frame, struct shape window,
                                    int step, double bend, double turn)
{
    struct scene scene = {frame, frame.size[AXIS_Z] == 1,
                          grid_over(frame, window, (struct shape){{step, step, step}}),
                          .bend = bend, .rounds = turn ? 16 : 5};
    for (int i = scene.first_axis; i < AXIS_COUNT; i++)
        for (int j = scene.first_axis; j < AXIS_COUNT; j++)
            scene.slopes.of[i][j] =
                (float)(0.04 * random_uniform(random) - 0.02 +
                        (turn ? (1 + 2 * cos(2 * M_PI * (turn + i - j) / 3)) / 3 - (i == j) : 0));
    for (int image = 0; image < 2; image++)
        scene.images[image] = test_memory(PAIRS * shape_volume(frame), sizeof(double));
    for (int wave = 0; wave < WAVES; wave++)
        add_wave(random, &scene);
    size_t nodes = shape_volume(scene.grid.nodes);
    scene.truths = test_memory(PAIRS * nodes, sizeof *scene.truths);
    scene.starts = test_memory(PAIRS * nodes, sizeof *scene.starts);
    for (size_t i = 0; i < PAIRS * nodes; i++) {
        double place[AXIS_COUNT], moved[AXIS_COUNT];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            place[axis] =
                window_centre(&scene.grid, axis, shape_point(scene.grid.nodes, i % nodes).at[axis]);
        displace(&scene, i / nodes, place, moved);
        scene.starts[i] = (struct vector){.peak_ratio = 2 + (float)i, .status = FLAG_WEAK};
        for (int axis = scene.first_axis; axis < AXIS_COUNT; axis++) {
            scene.truths[i].displacement[axis] = (float)moved[axis];
            scene.starts[i].displacement[axis] =
                (float)(moved[axis] + 0.2 + 0.1 * random_uniform(random));
        }
    }
    return scene;
}

static struct scene make_scene(struct random *random, struct shape frame, struct shape window,
                               int step)
{
    return make_bent_scene(random, frame, window, step, 0, 0);
}

static struct trial trial_of(const struct scene *scene, enum pixel_type type, const uint8_t *mask,
                             struct box nodes)
{
    size_t node_count = shape_volume(scene->grid.nodes);
    struct subsets_arguments *own = test_memory(1, sizeof *own);
    *own = (struct subsets_arguments){
        pairs_of(scene->frame, type, PAIRS, scene->images[0], scene->images[1]),
        {window_corner(&scene->grid, nodes.corner), {{1, 1, 1}}},
        {scene->grid, scene->starts, node_count},
        nodes,
        PAIRS};
    own->source.masks[0] = own->source.masks[1] = mask;
    for (int axis = scene->first_axis; axis < AXIS_COUNT; axis++) {
        own->region.corner.at[axis] -= SUBSET_MARGIN;
        own->region.shape.size[axis] = (nodes.shape.size[axis] - 1) * scene->grid.step.size[axis] +
                                       scene->grid.window.size[axis] + 2 * SUBSET_MARGIN;
    }
    size_t bytes = shape_volume(own->region.shape) * sizeof(float);
    float *firsts = test_memory(PAIRS, bytes);
    deform_reference(&(struct deform_arguments){own->source, own->region, 1, .pair_count = PAIRS,
                                                .images = firsts});
    own->firsts = firsts;
    struct subsets_problem *problem = test_memory(1, sizeof *problem);
    *problem = (struct subsets_problem){own->source.levels.frame, scene->bend != 0};
    struct trial trial = {STAGE_SUBSETS, problem, PAIRS, own, sizeof *own};
    trial_input(&trial, &own->firsts, PAIRS * bytes);
    trial_output(&trial, &own->vectors, PAIRS * node_count * sizeof(struct vector));
    trial_output(&trial, &own->gradients, PAIRS * node_count * sizeof(struct gradient));
    trial_output(&trial, &own->proposals.of_nodes, PAIRS * node_count * sizeof(struct proposal));
    trial_output(&trial, &own->proposals.latest, PAIRS * sizeof(int32_t));
    trial_output(&trial, &own->proposals.twins, PAIRS * sizeof(struct twins));
    trial_input_source(&trial, &own->source);
    trial_input_field(&trial, &own->start);
    return trial;
}

static void expect_gradient_near(const struct gradient *got, const struct gradient *expected,
                                 double tolerance)
{
    for (int i = 0; i < AXIS_COUNT; i++)
        for (int j = 0; j < AXIS_COUNT; j++)
            expect_near(got->of[i][j], expected->of[i][j], tolerance);
}

static const struct subsets_arguments *fit(const struct trial *trial)
{
    return trial_run(trial);
}

static const struct subsets_arguments *check_subsets(const struct scene *scene,
                                                     enum pixel_type type, const uint8_t *mask)
{
    struct trial trial = trial_of(scene, type, mask, (struct box){.shape = scene->grid.nodes});
    const struct subsets_arguments *reference = trial_call(&trial), *tuned = fit(&trial);
    subsets_reference(reference);
    const struct vector *got = tuned->vectors, *expected = reference->vectors;
    for (size_t i = 0; i < PAIRS * shape_volume(scene->grid.nodes); i++) {
        assert_int_equal(got[i].status, expected[i].status);
        if (got[i].status) {
            assert_memory_equal(got[i].displacement, scene->starts[i].displacement,
                                sizeof got[i].displacement);
            continue;
        }
        expect_vector_near(&got[i], &expected[i], TOLERANCE);
        expect_near(got[i].peak_ratio, scene->starts[i].peak_ratio, 0);
        expect_gradient_near(tuned->gradients + i, reference->gradients + i, TOLERANCE / 4);
    }
    return tuned;
}

static void every_format_finds_an_affine_map(void **state)
{
    (void)state;
    /* The second and the fourth window take several patches. */
    const struct shape frames[] = {{{1, 31, 47}}, {{1, 41, 79}}, {{19, 19, 19}}, {{17, 17, 37}}};
    const struct shape windows[] = {{{1, 21, 24}}, {{1, 35, 67}}, {{13, 14, 15}}, {{13, 13, 33}}};
    for (int number = 0; number < 8; number++) {
        struct random random = test_random((uint64_t)number);
        struct scene scene = make_scene(&random, frames[number / 2], windows[number / 2], 8);
        const struct subsets_arguments *got = check_subsets(&scene, working_type(number), NULL);
        for (size_t i = 0; i < PAIRS * shape_volume(scene.grid.nodes); i++) {
            const struct vector *vector = got->vectors + i;
            assert_int_equal(vector->status, 0);
            expect_near(vector->score, 1, 0.005);
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                expect_near(vector->displacement[axis], scene.truths[i].displacement[axis], 0.02);
            expect_gradient_near(got->gradients + i, &scene.slopes, 0.005);
        }
    }
}

/* An affine subset would be off by the bend times the mean of y squared, which is over 0.07. */
static void every_format_finds_a_quadratic_map(void **state)
{
    (void)state;
    const struct shape frames[] = {{{1, 41, 49}}, {{23, 25, 23}}},
                       windows[] = {{{1, 27, 29}}, {{19, 21, 19}}};
    for (int number = 0; number < 8; number++) {
        struct random random = test_random(10 + (uint64_t)number);
        struct scene scene =
            make_bent_scene(&random, frames[number / 4], windows[number / 4], 8, 2e-3, 0);
        struct trial trial =
            trial_of(&scene, working_type(number), NULL, (struct box){.shape = scene.grid.nodes});
        const struct vector *got = fit(&trial)->vectors;
        for (size_t i = 0; i < PAIRS * shape_volume(scene.grid.nodes); i++) {
            assert_true(is_convincing(got + i));
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                expect_near(got[i].displacement[axis], scene.truths[i].displacement[axis], 0.025);
        }
    }
}

/* Its rows cross so many planes that a GPU has no room for their surroundings. */
static void a_volume_that_has_turned_obliquely_is_judged_whole(void **state)
{
    (void)state;
    struct random random = test_random(19);
    struct scene scene = make_bent_scene(&random, (struct shape){{20, 20, 36}},
                                         (struct shape){{16, 16, 32}}, 4, 0, 0.25);
    const struct vector *got = check_subsets(&scene, PIXEL_F32, NULL)->vectors;
    for (size_t i = 0; i < PAIRS * shape_volume(scene.grid.nodes); i++)
        assert_true(is_convincing(got + i));
}

static void what_cannot_be_fitted_says_why_and_keeps_its_start(void **state)
{
    (void)state;
    struct random random = test_random(20);
    enum { STEP = 32 };
    struct scene scene =
        make_scene(&random, (struct shape){{1, 24, 8 * STEP}}, (struct shape){{1, 24, 24}}, STEP);
    uint8_t *mask = test_memory(shape_volume(scene.frame), 1);
    for (size_t i = 0; i < shape_volume(scene.frame); i++) {
        struct point at = shape_point(scene.frame, i);
        int node = (at.at[AXIS_X] + 4) / STEP, x = at.at[AXIS_X] - node * STEP;
        mask[i] = (node == 1 && x == 11 && at.at[AXIS_Y] == 11) || (node == 2 && x > 8);
        if (node == 3)
            scene.images[0][i] = 33.3;
        if (node == 4)
            scene.images[1][i] = 177.7;
        if (node == 5)
            scene.images[0][i] = scene.images[1][i] = 100 + 50 * sin(x);
    }
    scene.starts[PAIRS * 8 - 1].displacement[AXIS_Y] = 1e20F;
    const struct vector *got = check_subsets(&scene, PIXEL_F32, mask)->vectors;
    const uint32_t statuses[] = {0, 0, FLAG_MASKED, FLAG_BLANK, FLAG_BLANK, FLAG_UNCONVERGED, 0, 0};
    for (size_t i = 0; i < ARRAY_LENGTH(statuses); i++)
        assert_int_equal(got[i].status, statuses[i]);
    assert_int_equal(got[PAIRS * 8 - 1].status, FLAG_OUT_OF_RANGE);
}

/* The level that is taken off before the sums is then far from the pixels'. */
static void contrast_is_judged_truly_at_any_level(void **state)
{
    (void)state;
    struct random random = test_random(21);
    struct scene scene =
        make_scene(&random, (struct shape){{1, 25, 160}}, (struct shape){{1, 25, 25}}, 25);
    size_t pixels = shape_volume(scene.frame), nodes = shape_volume(scene.grid.nodes);
    for (size_t i = 0; i < pixels; i++) {
        struct point at = shape_point(scene.frame, i);
        scene.images[0][i] = at.at[AXIS_Y] == 12 && at.at[AXIS_X] % 25 == 12 ? NAN : 33.3;
        scene.images[1][pixels + i] += 4e5;
    }
    struct trial trial = trial_of(&scene, PIXEL_F64, NULL, (struct box){.shape = scene.grid.nodes});
    const struct vector *got = fit(&trial)->vectors;
    for (size_t i = 0; i < nodes; i++) {
        assert_int_equal(got[i].status, FLAG_BLANK);
        assert_int_equal(got[nodes + i].status, 0);
        expect_near(got[nodes + i].displacement[AXIS_X],
                    scene.truths[nodes + i].displacement[AXIS_X], 0.03);
    }
}

static void a_tile_has_the_bits_of_the_whole_and_writes_nothing_else(void **state)
{
    (void)state;
    struct random random = test_random(22);
    struct scene scene =
        make_scene(&random, (struct shape){{1, 41, 33}}, (struct shape){{1, 17, 19}}, 7);
    struct shape nodes = scene.grid.nodes;
    struct box part = {point_make(0, 1, 0), {{1, 2, nodes.size[AXIS_X]}}};
    struct trial all = trial_of(&scene, PIXEL_U8, NULL, (struct box){.shape = nodes}),
                 some = trial_of(&scene, PIXEL_U8, NULL, part);
    const struct vector *whole = fit(&all)->vectors, *tile = fit(&some)->vectors;
    for (size_t i = 0; i < PAIRS * shape_volume(nodes); i++) {
        struct point node = shape_point(nodes, i % shape_volume(nodes));
        if (shape_contains(part.shape, point_subtract(node, part.corner)))
            expect_vector_near(&tile[i], &whole[i], 0);
        else
            assert_int_equal(tile[i].status, TRIAL_GARBAGE * 0x01010101U);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_format_finds_an_affine_map),
    cmocka_unit_test(every_format_finds_a_quadratic_map),
    cmocka_unit_test(a_volume_that_has_turned_obliquely_is_judged_whole),
    cmocka_unit_test(what_cannot_be_fitted_says_why_and_keeps_its_start),
    cmocka_unit_test(contrast_is_judged_truly_at_any_level),
    cmocka_unit_test(a_tile_has_the_bits_of_the_whole_and_writes_nothing_else),
};
SUITE(subsets, tests, true);
