#include <stdlib.h>

#include "field/field.h"
#include "support/pairs.h"

enum { PAIRS = 2 };

static const struct shape grids[] = {{{1, 11, 13}}, {{6, 7, 8}}};

/* In pixels for each pixel. It is steep enough to fail the plain median test at a corner. */
static const struct gradient shear = {
    {{0.05F, -0.02F, 0.03F}, {0.01F, 0.04F, -0.11F}, {-0.03F, 0.12F, 0.06F}}};

static struct field_arguments arguments_for(struct shape nodes)
{
    bool is_volume = nodes.size[AXIS_Z] > 1;
    struct field_arguments own = {
        .frame = {2 + is_volume},
        .grid = {{{is_volume ? 8 : 1, 9, 12}}, {{is_volume ? 4 : 1, 5, 6}}, nodes},
        .shares = {-0.5F, 0.5F},
        .least_peak_ratio = 1.2F,
        .least_score = 0.3F,
        .median_threshold = 2,
        .sigma = 6,
        .strain_reach = 1,
        .pixel_size = {2, 3, 0.5F},
        .first_interval = 4,
        .interval_step = 1,
        .pair_count = PAIRS};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        own.frame.shape.size[axis] =
            (nodes.size[axis] - 1) * own.grid.step.size[axis] + own.grid.window.size[axis];
    return own;
}

static size_t vector_count(const struct field_arguments *own)
{
    return PAIRS * shape_volume(own->grid.nodes);
}

static struct point node_of(const struct field_arguments *own, size_t index)
{
    return shape_point(own->grid.nodes, index % shape_volume(own->grid.nodes));
}

static double sheared(int axis_count, int axis, const float place[AXIS_COUNT])
{
    double value = 0.3;
    for (int along = AXIS_COUNT - axis_count; along < AXIS_COUNT; along++)
        value += (double)shear.of[axis][along] * place[along];
    return axis < AXIS_COUNT - axis_count ? 0 : value;
}

static struct vector *sheared_vectors(const struct field_arguments *own, double share)
{
    struct vector *vectors = test_memory(vector_count(own), sizeof *vectors);
    for (size_t i = 0; i < vector_count(own); i++) {
        float place[AXIS_COUNT];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            place[axis] = window_centre(&own->grid, axis, node_of(own, i).at[axis]);
        vectors[i] = (struct vector){.score = 0.9F, .peak_ratio = 3};
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            vectors[i].displacement[axis] =
                (float)(share * sheared(own->frame.axis_count, axis, place));
    }
    return vectors;
}

static struct trial trial_of(struct field_arguments *own, enum field_step step,
                             const struct vector *vectors)
{
    own->step = step;
    own->vectors = vectors;
    struct trial trial = {STAGE_FIELD, NULL, PAIRS, own, sizeof *own};
    trial_input(&trial, &own->vectors, vector_count(own) * sizeof *vectors);
    trial_input_field(&trial, &own->prediction);
    trial_input_field(&trial, &own->earlier_prediction);
    trial_input(&trial, &own->measured, vector_count(own) * sizeof *vectors);
    trial_input(&trial, &own->frame.mask, shape_volume(own->frame.shape));
    trial_input(&trial, &own->gradients, vector_count(own) * sizeof *own->gradients);
    return trial;
}

/* On the device, which must agree with the host. */
static struct vector *take_step(struct field_arguments *own, enum field_step step,
                                const struct vector *vectors)
{
    struct trial trial = trial_of(own, step, vectors);
    trial_output(&trial, &own->next, vector_count(own) * sizeof *vectors);
    const struct field_arguments *host = trial_call(&trial), *tuned = trial_run(&trial);
    field_on_host(host);
    for (size_t i = 0; i < vector_count(own); i++)
        expect_vector_near(&tuned->next[i], &host->next[i], 1e-4);
    return tuned->next;
}

static void expect_displacements(const struct vector *got, const struct vector *expected,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            expect_near(got[i].displacement[axis], expected[i].displacement[axis], 1e-4);
}

static bool is_inner(const struct field_arguments *own, struct point node, int margin)
{
    for (int axis = AXIS_COUNT - own->frame.axis_count; axis < AXIS_COUNT; axis++)
        if (node.at[axis] < margin || node.at[axis] >= own->grid.nodes.size[axis] - margin)
            return false;
    return true;
}

static void the_spline_goes_on_straight_from_any_number_of_nodes(void **state)
{
    (void)state;
    const struct shape shapes[] = {{{1, 1, 1}}, {{1, 2, 1}}, {{1, 3, 2}}, {{2, 1, 3}}, {{3, 5, 4}}};
    struct random random = test_random(0);
    for (size_t number = 0; number < 50 * ARRAY_LENGTH(shapes); number++) {
        struct field_arguments own = arguments_for(shapes[number / 50]);
        struct field field = {own.grid, sheared_vectors(&own, 1)};
        int axes = own.frame.axis_count;
        float place[AXIS_COUNT] = {0}, held[AXIS_COUNT] = {0}, value[AXIS_COUNT];
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
            place[axis] = (float)(50 * random_uniform(&random) - 10);
            held[axis] =
                own.grid.nodes.size[axis] > 1 ? place[axis] : window_centre(&own.grid, axis, 0);
        }
        for (int along = AXIS_COUNT - axes; along <= AXIS_COUNT; along++) {
            field_at(&field, axes, 0, place, along, value);
            for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++)
                expect_near(value[axis],
                            along == AXIS_COUNT              ? sheared(axes, axis, held)
                            : own.grid.nodes.size[along] > 1 ? shear.of[axis][along]
                                                             : 0,
                            1e-3);
        }
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[count / 2 - 1] + values[count / 2]) / 2;
}

/* Westerweel and Scarano's, for a node that has all its neighbours. */
static double normalised_residual(const struct field_arguments *own, const struct vector *vector)
{
    ptrdiff_t width = own->grid.nodes.size[AXIS_X], area = width * own->grid.nodes.size[AXIS_Y];
    double squares = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double values[26];
        size_t count = 0;
        for (ptrdiff_t i = 0; i < 27; i++)
            if (i != 13 && (own->frame.axis_count == 3 || i / 9 == 1))
                values[count++] = vector[(i / 9 - 1) * area + (i / 3 % 3 - 1) * width + i % 3 - 1]
                                      .displacement[axis];
        double median = median_of(values, count);
        for (size_t i = 0; i < count; i++)
            values[i] = fabs(values[i] - median);
        squares += pow((vector->displacement[axis] - median) / (median_of(values, count) + 0.2), 2);
    }
    return sqrt(squares);
}

static void inner_nodes_get_the_textbook_median_test(void **state)
{
    (void)state;
    for (size_t number = 0; number < ARRAY_LENGTH(grids); number++) {
        struct random random = test_random(10 + number);
        struct field_arguments own = arguments_for(grids[number]);
        struct vector *vectors = sheared_vectors(&own, 0.1);
        for (size_t i = 0; i < vector_count(&own); i++)
            for (int axis = AXIS_COUNT - own.frame.axis_count; axis < AXIS_COUNT; axis++)
                vectors[i].displacement[axis] +=
                    (float)(random_normal(&random) * (i % 5 ? 0.05 : 0.5));
        const struct vector *got = take_step(&own, FIELD_VALIDATE, vectors);
        size_t outliers = 0;
        for (size_t i = 0; i < vector_count(&own); i++)
            if (is_inner(&own, node_of(&own, i), 1)) {
                assert_int_equal(got[i].status,
                                 normalised_residual(&own, &vectors[i]) > 2 ? FLAG_OUTLIER : 0);
                outliers += got[i].status != 0;
            }
        assert_true(outliers > 5);
    }
}

static void lone_and_paired_outliers_are_found_at_the_edges_of_a_shear(void **state)
{
    (void)state;
    /* Alone, across an edge, along it, in a corner, beside a corner, and away from the edges. */
    const int plants[][4] = {{0, 5, 0, 5}, {0, 5, 1, 5}, {3, 0, 3, 1}, {0, 4, 0, 5},
                             {0, 0, 0, 0}, {0, 1, 0, 1}, {3, 3, 3, 4}};
    for (size_t number = 0; number < 2 * ARRAY_LENGTH(plants); number++) {
        struct field_arguments own = arguments_for(grids[number % 2]);
        struct vector *vectors = sheared_vectors(&own, 1);
        const int *plant = plants[number / 2];
        size_t one = shape_index(own.grid.nodes, point_make(0, plant[0], plant[1])),
               other = shape_index(own.grid.nodes, point_make(0, plant[2], plant[3]));
        vectors[one].displacement[AXIS_X] += 8;
        vectors[other].displacement[AXIS_X] += 8;
        const struct vector *got = take_step(&own, FIELD_VALIDATE, vectors);
        for (size_t i = 0; i < vector_count(&own); i++)
            expect(got[i].status == (i == one || i == other ? FLAG_OUTLIER : 0),
                   "in case %zu, node %zu has status %u", number, i, got[i].status);
    }
}

static void weak_masked_and_predicted_vectors_are_flagged_as_such(void **state)
{
    (void)state;
    struct field_arguments own = arguments_for(grids[0]);
    struct vector *vectors = sheared_vectors(&own, 1), *predicted = sheared_vectors(&own, 1);
    uint8_t *mask = test_memory(shape_volume(own.frame.shape), 1);
    for (int i = 0; i < 9; i++)
        mask[shape_index(own.frame.shape, point_make(0, 3 + i / 3, 5 + i % 3))] = 1;
    mask[shape_index(own.frame.shape, point_make(0, 4, 12))] = 1;
    own.frame.mask = mask;
    vectors[2].score = 0.2F;
    vectors[3].peak_ratio = 1.1F;
    vectors[4] = vector_unmeasured(FLAG_BLANK);
    vectors[70].displacement[AXIS_X] += 4;
    predicted[70].displacement[AXIS_X] += 9; /* the spline passes on 4/9 of it */
    assert_int_equal(take_step(&own, FIELD_VALIDATE, vectors)[70].status, FLAG_OUTLIER);
    own.prediction = (struct field){own.grid, predicted};
    const struct vector *got = take_step(&own, FIELD_VALIDATE, vectors);
    const uint32_t statuses[] = {FLAG_MASKED, 0, FLAG_WEAK, FLAG_WEAK, FLAG_BLANK};
    for (size_t i = 0; i < shape_volume(own.grid.nodes); i++)
        assert_int_equal(got[i].status, i < ARRAY_LENGTH(statuses) ? statuses[i] : 0);
}

/* As at the edge of a patch that has lost its particles. */
static void distant_neighbours_do_not_carry_a_faint_vector_that_is_a_pixel_off(void **state)
{
    (void)state;
    struct field_arguments own = arguments_for(grids[0]);
    own.grid.window = (struct shape){{1, 32, 32}};
    own.grid.step = (struct shape){{1, 16, 16}};
    own.weighs_chance = true;
    struct vector *vectors = sheared_vectors(&own, 0);
    for (size_t i = 0; i < vector_count(&own); i++)
        vectors[i].evidence = 20;
    const size_t near = 3 * 13 + 3, far = 7 * 13 + 9;
    vectors[near].evidence = vectors[far].evidence = 5;
    vectors[near].displacement[AXIS_X] = 0.4F;
    vectors[far].displacement[AXIS_X] = 1.1F;
    const struct vector *got = take_step(&own, FIELD_VALIDATE, vectors);
    for (size_t i = 0; i < vector_count(&own); i++)
        assert_int_equal(got[i].status & FLAG_UNMATCHED, i == far ? FLAG_UNMATCHED : 0);
}

static void adding_composes_the_rest_with_the_prediction(void **state)
{
    (void)state;
    for (size_t number = 0; number < 4; number++) {
        struct field_arguments own = arguments_for(grids[number % 2]);
        bool is_symmetric = number < 2;
        own.shares[0] = is_symmetric ? -0.5F : 0;
        own.shares[1] = own.shares[0] + 1;
        own.prediction =
            (struct field){own.grid, sheared_vectors(&own, 1), shape_volume(own.grid.nodes)};
        struct vector *rest = sheared_vectors(&own, 0), *expected = sheared_vectors(&own, 1);
        for (size_t i = 0; i < vector_count(&own); i++) {
            expected[i].displacement[AXIS_X] += rest[i].displacement[AXIS_X] = 1;
            for (int axis = AXIS_COUNT - own.frame.axis_count; !is_symmetric && axis < AXIS_COUNT;
                 axis++)
                expected[i].displacement[axis] += shear.of[axis][AXIS_X];
        }
        size_t last = vector_count(&own) - 1;
        rest[0].status = rest[last].status = FLAG_MASKED;
        const struct vector *got = take_step(&own, FIELD_ADD, rest);
        expect_displacements(got, expected, vector_count(&own));
        assert_int_equal(got[0].status, FLAG_MASKED);
        assert_int_equal(got[last].status, FLAG_OUT_OF_RANGE);
    }
}

static void a_window_converges_where_its_prediction_hardly_bends_or_moves(void **state)
{
    (void)state;
    for (size_t number = 0; number < ARRAY_LENGTH(grids); number++) {
        struct field_arguments own = arguments_for(grids[number]);
        size_t nodes = shape_volume(own.grid.nodes), count = vector_count(&own);
        struct vector *kept = sheared_vectors(&own, 1);
        own.prediction = (struct field){own.grid, sheared_vectors(&own, 1), nodes};
        own.earlier_prediction = (struct field){own.grid, sheared_vectors(&own, 0.75), nodes};
        expect_displacements(take_step(&own, FIELD_COMPARE, kept), sheared_vectors(&own, 0.25),
                             count);

        struct vector *changes = sheared_vectors(&own, 0);
        for (size_t i = 0; i < count; i++) {
            changes[i].displacement[AXIS_Y] = -0.029F;
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                kept[i].uncertainty[axis] = i < nodes ? 0.01F : 1;
        }
        /* It bends only its own window by much; and in the other pair it is too far for any. */
        struct point moved = point_make(2 * (int)number, 3, 4);
        changes[shape_index(own.grid.nodes, moved)].displacement[AXIS_X] = 0.006F;
        changes[nodes + shape_index(own.grid.nodes, moved)].displacement[AXIS_X] = -0.16F;
        kept[0].status = VECTOR_BROAD;
        kept[1].uncertainty[AXIS_Y] = 0.009F;
        size_t beside = shape_index(own.grid.nodes, moved) + 1;
        double bent =
            kept[beside].displacement[AXIS_X] - 0.006 / 6 * pow(2 / 3.0, 1 + (double)number);
        struct trial trial = trial_of(&own, FIELD_CONVERGE, changes);
        own.kept = kept;
        trial_declare(&trial, (const void *)&own.kept, count * sizeof *kept, TRIAL_CHANGED);
        own.measured = ((const struct field_arguments *)trial_run(&trial))->kept;
        own.kept = NULL;
        const struct vector *added = take_step(&own, FIELD_ADD, changes);
        expect_near(added[beside].displacement[AXIS_X], bent, 1e-5);
        for (size_t i = 0; i < count; i++) {
            struct point reach = point_make(number && i >= nodes, i >= nodes, i >= nodes);
            bool is_beside = shape_contains(
                shape_around(reach), point_add(point_subtract(node_of(&own, i), moved), reach));
            assert_int_equal(has_converged(own.measured, i), i > 1 && !is_beside);
            assert_int_equal(added[i].status, 0);
            expect_near(added[i].displacement[AXIS_Y],
                        kept[i].displacement[AXIS_Y] - (has_converged(own.measured, i) ? 0 : 0.029),
                        1e-4);
        }
    }
}

static void filling_and_smoothing_keep_a_shear_across_gaps(void **state)
{
    (void)state;
    for (size_t number = 0; number < ARRAY_LENGTH(grids); number++) {
        struct random random = test_random(20 + number);
        struct field_arguments own = arguments_for(grids[number]);
        struct vector *vectors = sheared_vectors(&own, 1), *truth = sheared_vectors(&own, 1);
        for (size_t i = 0; i < vector_count(&own); i++)
            if (is_inner(&own, node_of(&own, i), 1) && random_uniform(&random) < 0.5)
                vectors[i] = vector_unmeasured(i % 2 ? FLAG_MASKED : FLAG_OUTLIER);
        expect_displacements(take_step(&own, FIELD_SMOOTH, vectors), vectors, vector_count(&own));
        const struct vector *got = take_step(&own, FIELD_FILL, vectors);
        for (size_t i = 0; i < vector_count(&own); i++)
            assert_int_equal(got[i].status,
                             vectors[i].status |
                                 (vectors[i].status == FLAG_OUTLIER ? VECTOR_FILLED : 0));
        own.fills_masked = true;
        expect_displacements(take_step(&own, FIELD_FILL, got), truth, vector_count(&own));
    }
}

static void smoothing_spreads_a_spike_into_a_gaussian(void **state)
{
    (void)state;
    struct field_arguments own = arguments_for((struct shape){{1, 21, 21}});
    struct vector *vectors = sheared_vectors(&own, 0);
    vectors[220].displacement[AXIS_X] = 1;
    const struct vector *got = take_step(&own, FIELD_SMOOTH, vectors);
    double top = 5 * 6 / (2 * M_PI * 36);
    expect_near(got[220].displacement[AXIS_X], top, 1e-3);
    expect_near(got[220 + 21 + 2].displacement[AXIS_X], top * exp(-(25 + 144) / 72.0), 1e-4);
}

static void regression_keeps_a_shear_and_undoes_the_blur_of_a_parabola(void **state)
{
    (void)state;
    const struct shape shapes[] = {{{1, 1, 2}}, {{1, 3, 4}}, grids[0], grids[1]};
    for (size_t number = 0; number < ARRAY_LENGTH(shapes); number++) {
        struct field_arguments own = arguments_for(shapes[number]);
        struct vector *curved = sheared_vectors(&own, 1), *straight = sheared_vectors(&own, 1);
        for (size_t i = 0; i < vector_count(&own); i++)
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                curved[i].displacement[AXIS_Y] += (float)(0.1 * pow(node_of(&own, i).at[axis], 2));
        struct field field = {own.grid, curved};
        for (own.axis = AXIS_COUNT - own.frame.axis_count; own.axis < AXIS_COUNT; own.axis++) {
            expect_displacements(take_step(&own, FIELD_REGRESS, straight), straight,
                                 vector_count(&own));
            field.vectors = take_step(&own, FIELD_REGRESS, field.vectors);
        }
        for (size_t i = 0; i < shape_volume(own.grid.nodes); i++) {
            float place[AXIS_COUNT], value[AXIS_COUNT];
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                place[axis] = window_centre(&own.grid, axis, node_of(&own, i).at[axis]);
            field_at(&field, own.frame.axis_count, 0, place, AXIS_COUNT, value);
            expect_near(value[AXIS_Y], curved[i].displacement[AXIS_Y],
                        is_inner(&own, node_of(&own, i), 2) ? 1e-4 : 0.02);
        }
    }
}

/* Green-Lagrange: half of F'F - I, with F the deformation gradient in real units. */
static void expect_strain(const struct field_arguments *own, const float *gradient,
                          const float *strain, bool is_known)
{
    int first = AXIS_COUNT - own->frame.axis_count;
    double map[AXIS_COUNT][AXIS_COUNT];
    for (int i = 0; i < AXIS_COUNT; i++)
        for (int j = 0; j < AXIS_COUNT; j++)
            map[i][j] = is_known ? (i == j) + (double)shear.of[i][j] * own->pixel_size[i] /
                                                  own->pixel_size[j]
                                 : NAN;
    for (int i = first; i < AXIS_COUNT; i++)
        for (int j = first; j < AXIS_COUNT; j++, gradient++, strain++) {
            double product = 0;
            for (int k = first; k < AXIS_COUNT; k++)
                product += map[k][i] * map[k][j];
            expect_near(*gradient, map[i][j] - (i == j), 1e-5);
            expect_near(*strain, (product - (i == j)) / 2, 1e-5);
        }
}

static struct field_outputs publish(struct field_arguments *own, const struct vector *vectors)
{
    struct trial trial = trial_of(own, FIELD_PUBLISH, vectors);
    size_t axes = (size_t)own->frame.axis_count, bytes = vector_count(own) * sizeof(float);
    trial_output(&trial, &own->published.displacements, bytes * axes);
    trial_output(&trial, &own->published.scores, bytes);
    trial_output(&trial, &own->published.peak_ratios, bytes);
    trial_output(&trial, &own->published.statuses, vector_count(own) * sizeof(uint16_t));
    trial_output(&trial, &own->published.velocities, bytes * axes);
    trial_output(&trial, &own->published.gradients, bytes * axes * axes);
    trial_output(&trial, &own->published.strains, bytes * axes * axes);
    const struct field_arguments *tuned = trial_run(&trial);
    return tuned->published;
}

static void a_known_map_is_published_with_its_velocity_and_strain(void **state)
{
    (void)state;
    const uint32_t statuses[] = {0, 0, 0, FLAG_BLANK, 0, FLAG_MASKED | VECTOR_FILLED, FLAG_OUTLIER};
    for (size_t number = 0; number < 4; number++) {
        struct field_arguments own = arguments_for(grids[number % 2]);
        own.strain_reach = number < 2 ? 0 : 2;
        size_t nodes = shape_volume(own.grid.nodes), axes = (size_t)own.frame.axis_count;
        struct vector *vectors = sheared_vectors(&own, 1);
        struct gradient *gradients = test_memory(PAIRS * nodes, sizeof *gradients);
        for (size_t i = 0; i < PAIRS * nodes; i++) {
            gradients[i] = shear;
            vectors[i].status = statuses[i % ARRAY_LENGTH(statuses)];
            vectors[i].displacement[AXIS_X] += vectors[i].status == FLAG_OUTLIER ? 9 : 0;
        }
        own.gradients = gradients;
        struct field_outputs got = publish(&own, vectors);
        for (size_t i = 0; i < PAIRS * nodes; i++) {
            bool is_measured = !(vectors[i].status & (FLAG_BLANK | FLAG_MASKED));
            for (size_t k = 0, axis = AXIS_COUNT - axes; k < axes; k++, axis++) {
                double moved =
                    vectors[i].status == FLAG_BLANK ? NAN : vectors[i].displacement[axis];
                expect_near(got.displacements[i * axes + k], moved, 0);
                expect_near(got.velocities[i * axes + k],
                            moved * own.pixel_size[axis] / (i < nodes ? 4 : 5), 1e-5);
            }
            expect_near(got.scores[i], is_measured ? 0.9F : NAN, 0);
            expect_near(got.peak_ratios[i], is_measured ? 3 : NAN, 0);
            assert_int_equal(got.statuses[i], vectors[i].status & 0xFFFF);
            expect_strain(&own, got.gradients + i * axes * axes, got.strains + i * axes * axes,
                          is_measured);
        }
    }
}

/* A turn of `degrees` about a slanting axis, after stretches along the frames' own. */
static struct gradient turned_stretch(const double axis[3], double degrees,
                                      const double stretches[3])
{
    double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180);
    struct gradient gradient;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            double turn = (1 - c) * axis[i] * axis[j] +
                          (i == j ? c : (j == (i + 1) % 3 ? -s : s) * axis[3 - i - j]);
            gradient.of[i][j] = (float)(turn * stretches[j] - (i == j));
        }
    return gradient;
}

static void a_known_map_gives_its_rotation_and_strains(void **state)
{
    (void)state;
    const double angles[] = {0, 25, -150, 180}, directions[][3] = {{1, 0, 0}, {0.48, -0.6, 0.64}};
    for (size_t number = 0; number < 2 * ARRAY_LENGTH(angles); number++) {
        struct field_arguments own = arguments_for(grids[number % 2]);
        size_t count = vector_count(&own), axes = (size_t)own.frame.axis_count,
               turns = axes == 3 ? 3 : 1;
        const double stretches[] = {axes == 3 ? 1.1 : 1, 0.8, 1.4}, *axis = directions[number % 2],
                     angle = angles[number / 2];
        own.shares[0] = 0;
        own.shares[1] = own.pixel_size[0] = own.pixel_size[1] = own.pixel_size[2] = 1;
        own.strain_reach = 0;
        struct gradient *gradients = test_memory(count, sizeof *gradients);
        gradients[0] = turned_stretch(axis, angle, stretches);
        own.gradients = gradients;
        struct trial trial = trial_of(&own, FIELD_DERIVE, sheared_vectors(&own, 0));
        struct derived_outputs *outputs = &own.published.derived;
        trial_output(&trial, &outputs->vorticities, count * turns * sizeof(float));
        trial_output(&trial, &outputs->rotations, count * turns * sizeof(float));
        trial_output(&trial, &outputs->principal_strains, count * axes * sizeof(float));
        trial_output(&trial, &outputs->log_strains, count * axes * axes * sizeof(float));
        struct derived_outputs got =
            ((const struct field_arguments *)trial_run(&trial))->published.derived;
        for (size_t i = 0; i < turns; i++) {
            expect_near(got.rotations[i], angle * axis[i], 1e-3);
            expect_near(got.vorticities[i],
                        sin(angle * M_PI / 180) * axis[i] *
                                (stretches[(i + 1) % 3] + stretches[(i + 2) % 3]) / 4 +
                            (1 - cos(angle * M_PI / 180)) * axis[(i + 1) % 3] * axis[(i + 2) % 3] *
                                (stretches[(i + 1) % 3] - stretches[(i + 2) % 3]) / 4,
                        1e-5);
        }
        for (size_t i = 0; i < axes * axes; i++)
            expect_near(got.log_strains[i],
                        i / axes == i % axes ? log(stretches[3 - axes + i % axes]) : 0, 1e-5);
        expect_near(got.principal_strains[0], 0.48, 1e-5);
        expect_near(got.principal_strains[axes - 1], -0.18, 1e-5);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_spline_goes_on_straight_from_any_number_of_nodes),
    cmocka_unit_test(inner_nodes_get_the_textbook_median_test),
    cmocka_unit_test(lone_and_paired_outliers_are_found_at_the_edges_of_a_shear),
    cmocka_unit_test(weak_masked_and_predicted_vectors_are_flagged_as_such),
    cmocka_unit_test(distant_neighbours_do_not_carry_a_faint_vector_that_is_a_pixel_off),
    cmocka_unit_test(adding_composes_the_rest_with_the_prediction),
    cmocka_unit_test(a_window_converges_where_its_prediction_hardly_bends_or_moves),
    cmocka_unit_test(filling_and_smoothing_keep_a_shear_across_gaps),
    cmocka_unit_test(smoothing_spreads_a_spike_into_a_gaussian),
    cmocka_unit_test(regression_keeps_a_shear_and_undoes_the_blur_of_a_parabola),
    cmocka_unit_test(a_known_map_is_published_with_its_velocity_and_strain),
    cmocka_unit_test(a_known_map_gives_its_rotation_and_strains),
};
SUITE(field, tests, true);
