/* `slabcorr align --model`, on speckles whose turn, stretch and bending are known. */
#include <stdlib.h>
#include <string.h>

#include "common/frame_shift.h"
#include "config.h"
#include "regression/fields.h"

static const struct shape frame = {{1, 72, 112}};

static struct motion turning(double degrees, double y, double x)
{
    struct matrix turn = turn_by(degrees * M_PI / 180);
    return (struct motion){{0, y, x}, matrix_scaled(&turn, 1, -1)};
}

static const struct motion stretching = {{0, -1, 0.7},
                                         {{{0}, {0, 0.01, 0.004}, {0, -0.012, -0.006}}}};
static const struct motion bending = {{0, 0.8, -0.5}, .wave = 0.6};

static struct test_dataset result(const char *name)
{
    return dataset_load("out.h5", test_text("/align/%s", name));
}

/* Of a few places of the reference, or of its inner nodes: where a frame has each. */
struct sources {
    size_t axes, count;
    const double *positions, *motion;
    bool is_field;
};

static void find_source(struct sources own, size_t frame_number, size_t index, double *source)
{
    size_t first = AXIS_COUNT - own.axes, side = own.axes + 1;
    const double *position = own.positions + index * own.axes;
    struct affine_map map = {turn_by(0)};
    double place[AXIS_COUNT] = {0};
    for (size_t i = 0; i < own.axes; i++) {
        place[first + i] = position[i];
        map.shift[first + i] = own.is_field
                                   ? own.motion[(frame_number * own.count + index) * own.axes + i]
                                   : own.motion[(frame_number * side + i) * side + own.axes];
        for (size_t j = 0; !own.is_field && j < own.axes; j++)
            map.linear.at[first + i][first + j] = own.motion[(frame_number * side + i) * side + j];
    }
    map = map_inverse(&map);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        source[axis] = map_along(&map, axis, place);
}

static bool is_inner(struct shape shape, const double *place)
{
    bool is_inside = true;
    for (int axis = shape.size[AXIS_Z] > 1 ? AXIS_Z : AXIS_Y; axis < AXIS_COUNT; axis++)
        is_inside &= place[axis] >= 6 && place[axis] <= shape.size[axis] - 7;
    return is_inside;
}

/* The furthest that a good frame has a point of the scene from where the first good one has it. */
static double largest_miss(struct footage footage)
{
    static const double corners[] = {20, 24, 50, 70, 30, 80}, voxels[] = {10, 12, 12, 14, 20, 22};
    size_t axes = footage.shape.size[AXIS_Z] > 1 ? 3 : 2, compared = 0;
    struct sources own = {axes, 6 / axes, axes == 3 ? voxels : corners, aligned("matrix")};
    if (*aligned("model") == MODEL_NONRIGID)
        own = (struct sources){axes, result("position").count / axes, aligned("position"),
                               aligned("local_shift"), true};
    const double *status = aligned("status");
    double largest = 0;
    for (size_t i = 0; i < own.count; i++) {
        double first[AXIS_COUNT] = {NAN, NAN, NAN}, source[AXIS_COUNT], moved[AXIS_COUNT];
        for (size_t time = 0; time < footage.count; time++) {
            find_source(own, time, i, source);
            if (status[time] != 0 || !is_inner(footage.shape, source))
                continue;
            footage_motion(&footage, source, (double)time, moved);
            compared += !isnan(first[0]);
            for (int axis = 0; axis < AXIS_COUNT; axis++) {
                double origin = source[axis] - (double)time * moved[axis];
                first[axis] = isnan(first[axis]) ? origin : first[axis];
                largest = fmax(largest, fabs(origin - first[axis]));
            }
        }
    }
    assert_true(compared > 0);
    return largest;
}

/* The third frame is blank and the fourth foreign, so `previous` has a gap to bridge. */
static void every_model_follows_its_motion_under_every_reference(void **state)
{
    (void)state;
    static const char *const references[] = {"mean", "first", "previous"};
    const struct {
        const char *model;
        struct motion motion;
        double tolerance;
    } cases[] = {{"rigid", turning(0.3, 1, -1), 0.04},
                 {"affine", stretching, 0.03},
                 {"nonrigid", bending, 0.1}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct footage footage = {frame, 7, cases[i].motion, SPECKLES};
        struct random random = test_random(i);
        struct movie movie = footage_draw(&random, footage);
        fill_frame(movie, 2, 0);
        replace_frames(&random, movie, 3, 1, 50);
        store_movie(movie, H5T_NATIVE_UINT16);
        for (size_t kind = 0; kind < ARRAY_LENGTH(references); kind++) {
            slabcorr_succeeds("align in.h5 --model %s --reference %s --max-angle 5", cases[i].model,
                              references[kind]);
            expect_flags("..bf...");
            expect_near(largest_miss(footage), 0, cases[i].tolerance);
            expect_near(aligned("matrix")[3 * 9 + 8], NAN, 0);
            expect_near(aligned("uncertainty")[2 * 6], 0.01, 0.0099);
            expect_near(aligned("coverage")[36 * 112 + 56], 5, 0);
            /* The mean lies about where the middle one of the good frames does. */
            expect_near(aligned("shift")[kind ? 0 : 2 * 4], 0, kind ? 1e-3 : 1.5);
        }
    }
}

static void volumes_turn_about_every_axis_and_bend(void **state)
{
    (void)state;
    struct footage footage = {
        {{24, 32, 36}},
        2,
        {{1, -1, 0.5}, {{{0, 0.02, -0.01}, {-0.02, 0, 0.03}, {0.01, -0.03, 0}}}},
        SPECKLES};
    store_footage(footage);
    static const char *const models[] = {"rigid", "affine", "nonrigid"};
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
        slabcorr_succeeds("align in.h5 --axes tzyx --reference first --max-angle 4 --model %s",
                          models[i]);
        expect_flags("..");
        expect_near(largest_miss(footage), 0, 0.03);
    }
}

static void a_turn_is_searched_up_to_the_largest_angle(void **state)
{
    (void)state;
    static const double angles[] = {-18, 47, 178};
    for (size_t i = 0; i < ARRAY_LENGTH(angles); i++) {
        store_footage((struct footage){frame, 2, turning(angles[i], 2, -3), SPECKLES});
        slabcorr_succeeds("align in.h5 --model rigid --reference first");
        expect_flags(i ? ".f" : "..");
        slabcorr_succeeds("align in.h5 --model rigid --reference first --max-angle 180");
        const double *matrix = aligned("matrix") + 9;
        expect_near(atan2(matrix[1], matrix[0]) * 180 / M_PI, angles[i], 0.02);
        expect_near(hypot(matrix[0], matrix[1]), 1, 1e-6);
    }
}

static void a_region_s_motion_is_in_whole_frame_coordinates_and_moves_whole_frames(void **state)
{
    (void)state;
    static const char *const models[] = {"affine", "nonrigid"};
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
        struct footage footage = {frame, 3, stretching, SPECKLES};
        struct movie movie = store_footage(footage);
        slabcorr_succeeds("align in.h5 --reference first --roi 6:,20: --model %s", models[i]);
        expect_near(largest_miss(footage), 0, i ? 0.1 : 0.03);
        shell("mv out.h5 region.h5");
        assert_null(strstr(slabcorr_succeeds("align in.h5 --shifts region.h5 --write-images").err,
                           "frames of"));
        const double *last = aligned("images") + 2 * shape_volume(frame);
        for (size_t at = 40 * 112 + 30; at < 40 * 112 + 100; at++)
            expect_near(last[at], movie.values[at], 14);
    }
    slabcorr_refuses("translation alone", "align in.h5 --shifts region.h5 --interpolation fourier");
    slabcorr_refuses("leave out --model", "align in.h5 --shifts region.h5 --model rigid");
}

static void a_block_with_nothing_in_it_says_so(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, 64, 128}}, 4, 1);
    for (size_t i = 0; i < movie.count; i++)
        fill_box(movie, i, rectangle(0, 64, 64, 64), 0.3);
    movie_expose(&random, movie, 30);
    store_movie(movie, H5T_NATIVE_UINT16);
    slabcorr_succeeds("align in.h5 --model nonrigid --block 32");
    struct test_dataset status = result("local_status");
    double flagged[2] = {0};
    for (size_t i = 0; i < status.count; i++)
        if (i % 17 < 6 || i % 17 > 10)
            flagged[i % 17 > 10] += (status.values[i] != 0) / (4 * 9 * 6.0);
    assert_string_equal(dataset_extents(status), "4x9x17");
    expect_near(flagged[0], 0, 0.15);
    expect_near(flagged[1], 1, 0.15);
}

/* Each pixel's noise is also in its neighbours, and the second half has three times as much. */
static void the_uncertainty_is_one_sigma_of_coloured_noise(void **state)
{
    (void)state;
    enum { FRAMES = 60, SIDE = 56 };
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, SIDE, SIDE}}, FRAMES, 2);
    size_t pixels = shape_volume(movie.shape);
    for (size_t i = pixels; i + SIDE + 1 < FRAMES * pixels; i++) {
        double noise = (2 * i < FRAMES * pixels ? 0.03 : 0.09) * random_normal(&random);
        for (size_t k = 0; k < 4; k++)
            movie.values[i + k / 2 * SIDE + k % 2] += noise;
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
    static const char *const models[] = {"translation", "rigid --max-angle 2"};
    for (size_t model = 0; model < ARRAY_LENGTH(models); model++) {
        slabcorr_succeeds("align in.h5 --reference first --model %s", models[model]);
        const double *shifts = aligned("shift"), *sigmas = aligned("uncertainty");
        double squares[2] = {0};
        for (size_t i = 2; i < (size_t)2 * FRAMES; i++)
            squares[i >= FRAMES] +=
                pow((shifts[i] - movie.shifts[i / 2][1 + i % 2]) / sigmas[i], 2);
        expect_near(sqrt(squares[0] / FRAMES), 1.05, 0.35);
        expect_near(sqrt(squares[1] / FRAMES), 1.05, 0.35);
    }
}

static void the_csv_and_the_plot_have_the_model(void **state)
{
    (void)state;
    store_footage((struct footage){frame, 2, stretching, SPECKLES});
    slabcorr_succeeds("align in.h5 --model affine --reference first");
    const char *csv = succeeded(shell("slabcorr export out.h5 -o out.csv && cat out.csv")).out;
    expect_part(csv, "status,uncertainty_y,uncertainty_x,matrix_00,matrix_01,matrix_02,matrix_10,"
                     "matrix_11,matrix_12\n");
    expect_near(strtod(strrchr(csv, ',') + 1, NULL), aligned("matrix")[9 + 5], 1e-6);
#ifdef HAVE_CAIRO
    expect_part(succeeded(shell("slabcorr plot out.h5 -o turn.svg && cat turn.svg")).out, "turn (");
    slabcorr_succeeds("align in.h5 --model nonrigid --reference first");
    expect_part(succeeded(shell("slabcorr plot out.h5 -o field.svg --item 1 && cat field.svg")).out,
                "frame 1 bends by");
#endif
}

static void what_cannot_work_is_refused_or_pointed_out(void **state)
{
    (void)state;
    store_footage((struct footage){frame, 2, bending, SPECKLES});
    slabcorr_refuses("translation alone", "align in.h5 --model rigid --interpolation fourier");
    slabcorr_refuses("--block", "align in.h5 --model nonrigid --block 8x8x8");
    slabcorr_refuses("--block", "align in.h5 --model nonrigid --block 2");
    slabcorr_refuses("at most 180", "align in.h5 --model rigid --max-angle 200");
    slabcorr_refuses("at most 16", "align in.h5 --blur 17");
    slabcorr_succeeds("align in.h5");
    shell("mv out.h5 small.h5");
    store_footage((struct footage){{{1, 144, 224}}, 2});
    expect_part(slabcorr_succeeds("align in.h5 --shifts small.h5 -q").err,
                "72x112, but these are 144x224");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_model_follows_its_motion_under_every_reference),
    cmocka_unit_test(volumes_turn_about_every_axis_and_bend),
    cmocka_unit_test(a_turn_is_searched_up_to_the_largest_angle),
    cmocka_unit_test(a_region_s_motion_is_in_whole_frame_coordinates_and_moves_whole_frames),
    cmocka_unit_test(a_block_with_nothing_in_it_says_so),
    cmocka_unit_test(the_uncertainty_is_one_sigma_of_coloured_noise),
    cmocka_unit_test(the_csv_and_the_plot_have_the_model),
    cmocka_unit_test(what_cannot_work_is_refused_or_pointed_out),
};
SUITE(align_models, tests, true);
