/* `slabcorr align` is not fooled by the detector, by interference or by a lattice. */
#include <string.h>

#include "regression/fields.h"
#include "regression/splitting.h"

enum { FRAMES = 16, HEIGHT = 96, WIDTH = 120, PIXELS = HEIGHT * WIDTH };

static const struct shape frame = {{1, HEIGHT, WIDTH}};

/* Faint cells on a bright ground. A creep is a step of 0.15 px from each frame to the next. */
static struct movie faint_movie(struct random *random, bool creeps, double contrast)
{
    struct movie movie = movie_make(random, frame, FRAMES, 5);
    for (size_t i = 0; creeps && i < FRAMES; i++)
        memcpy(movie.shifts[i], (const double[]){0, 0.12 * (double)i, -0.09 * (double)i},
               sizeof *movie.shifts);
    movie_draw(random, movie);
    for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++)
        movie.values[i] = 1 + contrast * movie.values[i];
    return movie;
}

static double from_middle(size_t pixel)
{
    struct point at = shape_point(frame, pixel % PIXELS);
    return hypot(at.at[AXIS_Y] - 42, at.at[AXIS_X] - 66);
}

static void expose(struct random *random, struct movie movie, const double *gains, double dose)
{
    for (size_t i = 0; gains && i < movie.count * PIXELS; i++)
        movie.values[i] *= gains[i % PIXELS];
    movie_expose(random, movie, dose);
    store_movie(movie, H5T_NATIVE_FLOAT);
}

/* The second run shows that the fault was one. */
static void expect_remedy(struct movie movie, const char *name, double tolerance)
{
    expect_part(slabcorr_succeeds("align in.h5").err, name);
    expect_flags("................");
    double error = shift_errors(movie, NULL).median;
    expect_near(error, 0, tolerance);
    if (!strstr(slabcorr_succeeds("align in.h5 --keep-patterns").err, "Flagged"))
        assert_true(shift_errors(movie, NULL).median > error);
}

static void uneven_light_and_gains_do_not_hold_the_frames_still(void **state)
{
    (void)state;
    double *gains = test_memory(PIXELS, sizeof *gains);
    for (int creeps = 0; creeps < 2; creeps++) {
        struct random random = test_random((uint64_t)creeps);
        struct movie movie = faint_movie(&random, creeps, 0.03);
        for (size_t i = 0; i < PIXELS; i++)
            gains[i] = exp(-pow(from_middle(i) / 50, 2) / 2);
        expose(&random, movie, gains, 2000);
        expect_remedy(movie, "uneven light", 0.07);
        movie = faint_movie(&random, creeps, 0.2);
        for (size_t i = 0; i < PIXELS; i++)
            gains[i] = exp(0.3 * random_normal(&random));
        expose(&random, movie, gains, 100);
        expect_remedy(movie, "a pattern of pixels", 0.15);
        movie = faint_movie(&random, creeps, 0.2);
        for (size_t i = 0; i < PIXELS; i++)
            gains[i] = i < WIDTH ? exp(0.3 * random_normal(&random)) : gains[i % WIDTH];
        expose(&random, movie, gains, 100);
        expect_remedy(movie, "rows or columns", 0.07);
    }
}

/* The last offsets grow over the stack, as gains do with the light. */
static void offsets_of_rows_and_columns_leave_nothing_behind(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct random random = test_random(seed);
        struct movie movie = faint_movie(&random, false, 0.2);
        movie_expose(&random, movie, 1000);
        double offsets[WIDTH];
        for (size_t i = 0; i < WIDTH; i++)
            offsets[i] = 300 * random_normal(&random);
        for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++)
            movie.values[i] += offsets[seed % 2 ? i % WIDTH : i % PIXELS / WIDTH] *
                               (seed == 3 ? 1 + (double)i / (FRAMES * PIXELS) : 1);
        store_movie(movie, H5T_NATIVE_FLOAT);
        expect_part(slabcorr_succeeds("align in.h5").err, "measurement: offsets of rows");
        expect_shifts(movie, NULL, 0.025);
    }
}

/* Columns beside a missing corner, and then rows too within a missing rim. */
static void levelling_beside_holes_makes_no_steps_of_uneven_light(void **state)
{
    (void)state;
    for (int has_rim = 0; has_rim < 2; has_rim++) {
        struct random random = test_random((uint64_t)has_rim);
        struct movie movie = faint_movie(&random, false, 0.2);
        movie_expose(&random, movie, 1000);
        double offsets[WIDTH];
        for (size_t i = 0; i < WIDTH; i++)
            offsets[i] = 200 * random_normal(&random);
        for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++) {
            size_t y = i % PIXELS / WIDTH, x = i % WIDTH;
            double light = has_rim ? 8 * pow((double)y - 30, 2) : 150 * (double)y;
            bool is_missing = has_rim ? from_middle(i) > 52 : y < 30 && x < 30;
            movie.values[i] += is_missing ? NAN : light + offsets[x] + has_rim * offsets[y];
        }
        store_movie(movie, H5T_NATIVE_FLOAT);
        expect_part(slabcorr_succeeds("align in.h5").err, "offsets of rows");
        expect_shifts(movie, NULL, 0.05);
    }
}

static void a_ripple_is_not_motion(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = faint_movie(&random, false, 1);
    for (size_t i = 0; i < FRAMES; i++) {
        double phase = random_uniform(&random);
        for (size_t k = 0; k < PIXELS; k++) {
            struct point at = shape_point(frame, k);
            movie_frame(movie, i)[k] +=
                2 + 2 * sin(2 * M_PI * (at.at[AXIS_X] / 9.0 + at.at[AXIS_Y] / 23.0 + phase));
        }
    }
    expose(&random, movie, NULL, 20);
    expect_remedy(movie, "a ripple", 0.05);
}

static void padding_of_any_value_is_left_out(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 8, 60, 70, 3, 10);
    for (size_t i = 0; i < movie.count; i++)
        fill_box(movie, i, rectangle(0, 0, 60, 3), -77);
    store_movie(movie, H5T_NATIVE_FLOAT);
    expect_part(slabcorr_succeeds("align in.h5").err, "measurement: 180.");
    expect_shifts(movie, NULL, 0.1);
}

/* With 40 frames, evenly spread witnesses would all have a band. */
static void bands_in_every_fourth_frame_are_flagged(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 40, 60, 70, 3, 10);
    for (size_t i = 0; i < movie.count; i += 4)
        for (size_t k = 0, top = (size_t)random_between(&random, 5, 45); k < (size_t)8 * 70; k++)
            movie_frame(movie, i)[top * 70 + k] += 300;
    store_movie(movie, H5T_NATIVE_UINT16);
    slabcorr_succeeds("align in.h5");
    expect_flags("f...f...f...f...f...f...f...f...f...f...");
    expect_shifts(movie, NULL, 0.1);
}

static void an_aperture_is_flagged_until_it_is_masked(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct test_dataset mask = dataset_make("96x120");
    double *gains = test_memory(PIXELS, sizeof *gains);
    for (size_t i = 0; i < PIXELS; i++) {
        mask.values[i] = from_middle(i) > 38;
        gains[i] = mask.values[i] ? 0.1 : 1;
    }
    dataset_store("mask.h5", "mask", mask, H5T_NATIVE_UINT8);
    struct movie movie = faint_movie(&random, false, 0.2);
    expose(&random, movie, gains, 100);
    expect_part(slabcorr_succeeds("align in.h5 -q").err, "--mask, divide it out with --flat");
    expect_flags("pppppppppppppppp");
    slabcorr_succeeds("align in.h5 --mask mask.h5");
    expect_shifts(movie, NULL, 0.15);
}

static void an_aperture_is_flagged_at_shifts_of_a_pixel_or_two(void **state)
{
    (void)state;
    double *gains = test_memory(PIXELS, sizeof *gains);
    for (size_t i = 0; i < PIXELS; i++)
        gains[i] = from_middle(i) > 42 ? 0.1 : 1;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct random random = test_random(seed);
        struct movie movie = movie_make(&random, frame, FRAMES, 1.5 + 0.5 * (double)seed);
        for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++)
            movie.values[i] = 1 + 0.2 * movie.values[i];
        expose(&random, movie, gains, 100);
        slabcorr_succeeds("align in.h5");
        expect_flags("pppppppppppppppp");
    }
}

/* Less their mean, few frames that move little seem to leap. */
static void a_short_clean_stack_has_no_still_part(void **state)
{
    (void)state;
    for (uint64_t seed = 32; seed < 60; seed += 2) {
        struct random random = test_random(seed);
        store_movie(movie_make(&random, frame, 5, 1), H5T_NATIVE_FLOAT);
        expect_part(slabcorr_succeeds("align in.h5").err, "Aligned 5 of 5");
    }
}

static void dust_is_flagged_however_slowly_the_specimen_moves(void **state)
{
    (void)state;
    for (int creeps = 0; creeps < 2; creeps++) {
        struct random random = test_random((uint64_t)creeps);
        struct movie dust = movie_make(&random, frame, 1, 0);
        for (size_t i = 0; i < PIXELS; i++)
            dust.values[i] = dust.values[i] > 2.6 ? exp(2.6 - dust.values[i]) / 2 : 1;
        expose(&random, faint_movie(&random, creeps, 0.2), dust.values, 100);
        slabcorr_succeeds("align in.h5");
        expect_flags("pppppppppppppppp");
    }
}

/* The frames' correlation then has one peak, between the two. Every other specimen drifts. */
static void dust_as_strong_as_the_specimen_is_flagged(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct random random = test_random(seed);
        struct movie dust = movie_make(&random, frame, 1, 0);
        struct movie movie = movie_make(&random, frame, FRAMES, 4);
        for (size_t i = 0; seed % 2 && i < FRAMES; i++)
            memcpy(movie.shifts[i], (const double[]){0, 0.6 * (double)i - 5, 4 - 0.5 * (double)i},
                   sizeof *movie.shifts);
        movie_draw(&random, movie);
        for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++)
            movie.values[i] += dust.values[i % PIXELS];
        expose(&random, movie, NULL, 100);
        slabcorr_succeeds("align in.h5");
        expect_flags("pppppppppppppppp");
    }
}

static void a_specimen_at_rest_or_with_a_swimmer_is_no_pattern(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, frame, FRAMES, 0),
                 swimmer = movie_make(&random, frame, FRAMES, 5);
    for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++)
        movie.values[i] += from_middle(i) < 16 ? swimmer.values[i] : 0;
    expose(&random, movie, NULL, 20);
    expect_part(slabcorr_succeeds("align in.h5").err, "Aligned 16 of 16");
    expect_shifts(movie, NULL, 0.1);
}

/* Of the scene at a pixel of the movie. */
static void scene_place(struct movie movie, size_t index, double *y, double *x)
{
    const double *shift = movie.shifts[index / shape_volume(movie.shape)];
    struct point at = shape_point(movie.shape, index % shape_volume(movie.shape));
    *y = at.at[AXIS_Y] + shift[AXIS_Y];
    *x = at.at[AXIS_X] + shift[AXIS_X];
}

enum look_alike { BROAD_SPECIMEN, OWN_STRIPES, ODD_AND_EVEN_COLUMNS, LOOK_ALIKES };

static void what_only_looks_like_a_pattern_is_kept(void **state)
{
    (void)state;
    for (enum look_alike kind = BROAD_SPECIMEN; kind < LOOK_ALIKES; kind++) {
        struct random random = test_random(kind);
        struct movie movie = movie_make(&random, frame, 8, kind == BROAD_SPECIMEN ? 15 : 2);
        for (size_t i = 0; i < movie.count * PIXELS; i++) {
            double y = 0, x = 0;
            scene_place(movie, i, &y, &x);
            movie.values[i] += kind == BROAD_SPECIMEN
                                   ? 5 + 5 * tanh((30 - hypot(y - 48, x - 60)) / 3)
                               : kind == OWN_STRIPES ? 2 + 2 * sin(0.5 * x + 0.2 * y)
                                                     : (double)(i % 2);
        }
        expose(&random, movie, NULL, 100);
        assert_null(strstr(slabcorr_succeeds("align in.h5 --reference first").err, "Left out"));
        expect_shifts(movie, movie.shifts[0], 0.04);
    }
}

/* Levelling the lines would erase this one. */
static void a_grid_along_the_axes_is_told_from_offsets(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = faint_movie(&random, true, 0);
    double offsets[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        offsets[i] = 0.5 * random_normal(&random);
    for (size_t i = 0; i < (size_t)FRAMES * PIXELS; i++) {
        double y = 0, x = 0;
        scene_place(movie, i, &y, &x);
        movie.values[i] = 6 + cos(0.45 * y) + cos(0.45 * x) + offsets[i % WIDTH];
    }
    expose(&random, movie, NULL, 500);
    expect_remedy(movie, "rows or columns", 0.1);
}

/* `marks` is the share of the cells' scene in it, which tells its cells apart. */
static void store_lattice(struct random *random, struct movie movie, double marks)
{
    movie_draw(random, movie);
    for (size_t i = 0; i < movie.count * shape_volume(movie.shape); i++) {
        double y = 0, x = 0;
        scene_place(movie, i, &y, &x);
        movie.values[i] = marks * movie.values[i] + 3 + cos((0.96 * y + 0.28 * x) * 2 * M_PI / 9) +
                          cos((0.96 * x - 0.28 * y) * 2 * M_PI / 9);
    }
    movie_expose(random, movie, 30);
    store_movie(movie, H5T_NATIVE_UINT16);
}

static struct movie drifting_movie(struct random *random)
{
    struct movie movie = movie_make(random, (struct shape){{1, 64, 80}}, 12, 0.3);
    for (size_t i = 0; i < movie.count; i++) {
        movie.shifts[i][AXIS_Y] += 0.9 * (double)i;
        movie.shifts[i][AXIS_X] -= 1.3 * (double)i;
    }
    return movie;
}

static void a_lattice_does_not_hop_unless_its_marks_say_so(void **state)
{
    (void)state;
    static const char *const options[] = {"", "--reference previous",
                                          "--reference first --model rigid"};
    struct random random = test_random(1);
    struct movie movie = drifting_movie(&random);
    store_lattice(&random, movie, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        expect_part(slabcorr_succeeds("align in.h5 %s", options[i]).err, "Aligned 12 of 12");
        expect_shifts(movie, i ? movie.shifts[0] : NULL, 0.15);
    }
    movie.shifts[7][AXIS_X] += 7;
    store_lattice(&random, movie, 0.5);
    expect_part(slabcorr_succeeds("align in.h5").err, "The scene repeats");
    expect_shifts(movie, NULL, 0.15);
    expect_same_run("slabcorr", "align in.h5", "--batch 5 --threads 1");
}

/* Marks lower the repeats of single cells, and chance raises some further out. */
static void a_marked_lattice_keeps_its_shortest_cells(void **state)
{
    (void)state;
    for (uint64_t seed = 30; seed < 34; seed++) {
        struct random random = test_random(seed);
        struct movie movie = drifting_movie(&random);
        store_lattice(&random, movie, 0.5);
        slabcorr_succeeds("align in.h5");
        expect_shifts(movie, NULL, 0.15);
    }
}

static void mirror_images_match_nowhere_and_that_is_said(void **state)
{
    (void)state;
    enum { SIDE = 100 };
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 4, SIDE, SIDE, 0, 1000);
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++) {
        movie_frame(movie, 1)[i] = movie.values[i % SIDE * SIDE + i / SIDE];
        movie_frame(movie, 2)[i] = movie.values[i / SIDE * SIDE + SIDE - 1 - i % SIDE];
        movie_frame(movie, 3)[i] = movie.values[SIDE * SIDE - 1 - i];
    }
    store_movie(movie, H5T_NATIVE_UINT16);
    expect_part(slabcorr_succeeds("align in.h5 --reference 0 --frames 1: -q").err,
                "no frame was aligned");
    expect_flags("fff");
}

static void broad_features_under_heavy_noise_get_more_blur(void **state)
{
    (void)state;
    enum { WAVES = 40, SIDE = 160 };
    struct random random = test_random(1);
    struct movie movie = movie_make(&random, (struct shape){{1, SIDE, SIDE}}, 8, 4);
    for (size_t i = 0; i < movie.count; i++)
        fill_frame(movie, i, 1);
    for (int wave = 0; wave < WAVES; wave++) {
        double down = 0.15 * random_normal(&random), across = 0.15 * random_normal(&random);
        double phase = 7 * random_uniform(&random), turn = 2 * cos(across);
        for (size_t row = 0; row < movie.count * SIDE; row++) {
            const double *shift = movie.shifts[row / SIDE];
            double start =
                phase + down * ((double)(row % SIDE) + shift[AXIS_Y]) + across * shift[AXIS_X];
            double before = cos(start - across), value = cos(start);
            for (size_t x = 0; x < SIDE; x++) {
                double next = turn * value - before;
                movie.values[row * SIDE + x] += 0.04 * value;
                before = value;
                value = next;
            }
        }
    }
    movie_expose(&random, movie, 1);
    store_movie(movie, H5T_NATIVE_UINT8);
    expect_part(slabcorr_succeeds("align in.h5").err, "a blur of");
    expect_flags("........");
    expect_shifts(movie, NULL, 1.2);
    const double *chosen = aligned("shift");
    assert_null(strstr(slabcorr_succeeds("align in.h5 --blur 1.2").err, "a blur of"));
    assert_true(aligned("shift")[0] != chosen[0]);
}

static void single_photons_keep_their_counts_as_floats(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 6, HEIGHT, WIDTH, 1, 0.2);
    store_movie(movie, H5T_NATIVE_UINT8);
    expect_part(slabcorr_succeeds("align in.h5 --write-images -q").err, "--image-type float32");
    assert_string_equal(
        slabcorr_succeeds("align in.h5 --write-images -q --image-type float32 --fill 0").err, "");
    const double *images = aligned("images");
    double before = 0, after = 0;
    for (size_t i = 0; i < movie.count * PIXELS; i++) {
        before += movie.values[i];
        after += images[i];
    }
    expect_near(after / before, 1, 0.025);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(uneven_light_and_gains_do_not_hold_the_frames_still),
    cmocka_unit_test(offsets_of_rows_and_columns_leave_nothing_behind),
    cmocka_unit_test(levelling_beside_holes_makes_no_steps_of_uneven_light),
    cmocka_unit_test(a_ripple_is_not_motion),
    cmocka_unit_test(padding_of_any_value_is_left_out),
    cmocka_unit_test(bands_in_every_fourth_frame_are_flagged),
    cmocka_unit_test(an_aperture_is_flagged_until_it_is_masked),
    cmocka_unit_test(an_aperture_is_flagged_at_shifts_of_a_pixel_or_two),
    cmocka_unit_test(a_short_clean_stack_has_no_still_part),
    cmocka_unit_test(dust_is_flagged_however_slowly_the_specimen_moves),
    cmocka_unit_test(dust_as_strong_as_the_specimen_is_flagged),
    cmocka_unit_test(a_specimen_at_rest_or_with_a_swimmer_is_no_pattern),
    cmocka_unit_test(what_only_looks_like_a_pattern_is_kept),
    cmocka_unit_test(a_grid_along_the_axes_is_told_from_offsets),
    cmocka_unit_test(a_lattice_does_not_hop_unless_its_marks_say_so),
    cmocka_unit_test(a_marked_lattice_keeps_its_shortest_cells),
    cmocka_unit_test(mirror_images_match_nowhere_and_that_is_said),
    cmocka_unit_test(broad_features_under_heavy_noise_get_more_blur),
    cmocka_unit_test(single_photons_keep_their_counts_as_floats),
};
SUITE(align_patterns, tests, true);
