#include "polish/polish.h"
#include "support/pairs.h"
#include "support/pixels.h"

enum { PAIRS = 2, WAVES = 24 };

static const double shift[AXIS_COUNT] = {0.3, -1.6, 2.25};

/* Long waves, at another gain and level in the second image. The second pair's all run one way. */
static void draw(struct random *random, struct shape frame, double *const images[2])
{
    size_t pixels = shape_volume(frame);
    for (int wave = 0; wave < WAVES; wave++) {
        double frequency[AXIS_COUNT], phase = 7 * random_uniform(random);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            frequency[axis] = frame.size[axis] > 1 ? 0.8 * random_uniform(random) - 0.4 : 0;
        for (size_t i = 0; i < PAIRS * pixels; i++) {
            double angles[] = {phase, phase};
            for (int axis = 0; axis < AXIS_COUNT; axis++) {
                double own = i < pixels || frame.size[axis] == 1 ? frequency[axis]
                                                                 : frequency[AXIS_X] / (3 - axis);
                angles[0] += own * shape_point(frame, i % pixels).at[axis];
                angles[1] += own * (shape_point(frame, i % pixels).at[axis] - shift[axis]);
            }
            images[0][i] += 128.0 / WAVES + 7 * sin(angles[0]);
            images[1][i] += 100.0 / WAVES + 5 * sin(angles[1]);
        }
    }
}

static void broad_peaks_are_placed_and_ridges_are_undetermined(void **state)
{
    (void)state;
    const struct shape frames[] = {{{1, 40, 350}}, {{1, 41, 330}}, {{22, 24, 45}}},
                       windows[] = {{{1, 32, 32}}, {{1, 27, 300}}, {{20, 24, 21}}};
    for (int number = 0; number < 9; number++) {
        struct random random = test_random((uint64_t)number);
        struct shape frame = frames[number / 3];
        struct correlate_problem problem = {frame.size[AXIS_Z] > 1 ? 3 : 2, windows[number / 3]};
        struct window_grid grid = grid_over(frame, problem.window, (struct shape){{12, 12, 12}});
        size_t pixels = shape_volume(frame), nodes = shape_volume(grid.nodes);
        double *images[] = {test_memory(PAIRS * pixels, sizeof(double)),
                            test_memory(PAIRS * pixels, sizeof(double))};
        draw(&random, frame, images);
        enum pixel_type type = working_type(number % 3);
        images[1][pixels / 2 + 17] = type == PIXEL_F32 ? NAN : images[1][pixels / 2 + 17];
        struct vector *vectors = test_memory(PAIRS * nodes, sizeof *vectors);
        for (size_t i = 0; i < PAIRS * nodes; i++)
            vectors[i] = (struct vector){{0, -1, 2}, .status = i % 3 == 1 ? 0 : VECTOR_BROAD};
        struct correlate_arguments own = {{type, {.shape = frame}, .strides = {pixels, pixels}},
                                          grid,
                                          {.shape = grid.nodes},
                                          .pair_count = PAIRS,
                                          .vectors = vectors};
        struct trial trial = {STAGE_POLISH, &problem, PAIRS, &own, sizeof own};
        for (int image = 0; image < 2; image++) {
            own.images.pixels[image] = pixels_of_type(images[image], PAIRS * pixels, type);
            trial_input(&trial, &own.images.pixels[image], PAIRS * pixels * pixel_size(type));
        }
        trial_declare(&trial, (const void *)&own.vectors, PAIRS * nodes * sizeof *vectors,
                      TRIAL_CHANGED);
        const struct correlate_arguments *got = trial_run(&trial);
        for (size_t i = 0; i < PAIRS * nodes; i++) {
            const struct vector *vector = got->vectors + i;
            assert_int_equal(vector->status, 0);
            assert_int_equal(is_determined(vector->uncertainty), i < nodes || i % 3 == 1);
            for (int axis = AXIS_COUNT - problem.axis_count; axis < AXIS_COUNT; axis++)
                if (i < nodes && i % 3 != 1)
                    expect_near(vector->displacement[axis], shift[axis], 0.04);
                else
                    expect_near(vector->displacement[axis], vectors[i].displacement[axis], 0);
        }
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(broad_peaks_are_placed_and_ridges_are_undetermined),
};
SUITE(polish, tests, true);
