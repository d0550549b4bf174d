/* The stage has no plain reference: it must come back to known shifts from a start that is also
 * turned. The regression suites try real turns and fields. */
#include "fit/fit.h"
#include "support/awkward.h"

static const struct fit_arguments *fit_movie(struct random *random, struct movie movie,
                                             const uint8_t *mask, struct fit_problem *problem)
{
    struct registration_case given = registration_case(movie, mask, INFINITY, REFERENCE_SHARED);
    *problem = (struct fit_problem){given.problem,
                                    problem->model,
                                    node_grid_over(movie.shape, (const double[]){7, 9, 8}),
                                    {{16, 16, 16}},
                                    1,
                                    {{movie.shape, {{1, 1, 1}}}}};
    struct frame_shift *starts = starts_for(random, movie, REFERENCE_SHARED);
    starts[1] = (struct frame_shift){.score = NAN, .status = FLAG_BLANK};
    struct affine_map turned = map_of_frame(starts);
    turned.linear = turn_by(has_matrix(problem->model) ? 0.004 : 0);
    frame_set_map(starts, &turned);
    size_t count = given.count, pixels = shape_volume(movie.shape);
    size_t nodes = count * shape_volume(problem->grid.nodes);
    struct fit_arguments call = {
        count, given.registration, {given.registration.frames}, {given.registration.references}, 1,
        starts};
    struct trial trial = {STAGE_FIT, problem, count, &call, sizeof call};
    trial_input_registration(&trial, &call.registration);
    trial_input(&trial, &call.frames[0], count * pixels * sizeof(float));
    trial_input(&trial, &call.references[0], pixels * sizeof(float));
    trial_input(&trial, &call.starts, count * sizeof *starts);
    trial_output_registration(&trial, &call.outputs);
    trial_output(&trial, &call.fields, nodes * (size_t)given.problem.axis_count * sizeof(float));
    trial_output(&trial, &call.local_statuses, nodes * sizeof(uint16_t));
    return trial_run(&trial);
}

static void expect_shift(const struct fit_problem *problem, const struct fit_arguments *got,
                         size_t frame, const double *truth)
{
    size_t axes = (size_t)problem->whole.axis_count,
           floats = shape_volume(problem->grid.nodes) * axes;
    const struct frame_shift *own = &got->outputs.frame_shifts[frame];
    assert_int_equal(own->status, 0);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        expect_near(own->shift[axis], truth[axis], 0.02);
        for (int along = 0; along < AXIS_COUNT; along++)
            expect_near(own->gradient[axis][along], 0, 0.05 / problem->whole.shape.size[along]);
    }
    for (size_t i = 0; problem->model == MODEL_NONRIGID && i < floats; i++)
        expect_near(got->fields[frame * floats + i], truth[AXIS_COUNT - axes + i % axes], 0.08);
}

static void every_model_finds_a_shift_at_awkward_sizes(void **state)
{
    (void)state;
    static const int formats[] = {1, 4, 6};
    for (int number = 0; number < 9; number++) {
        struct random random = test_random((uint64_t)number);
        struct frame_format format = awkward_format(&random, formats[number / 3]);
        struct movie movie = movie_make(&random, format.shape, 4, 1);
        struct fit_problem problem = {.model = MODEL_RIGID + number % 3};
        const struct fit_arguments *got = fit_movie(&random, movie, format.mask, &problem);
        expect_shift(&problem, got, 0, movie.shifts[1]);
        expect_shift(&problem, got, 2, movie.shifts[3]);
        assert_int_equal(got->outputs.statuses[1], FLAG_BLANK);
        expect_near(got->outputs.shifts[format.axis_count], NAN, 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_model_finds_a_shift_at_awkward_sizes),
};
SUITE(fit, tests, true);
