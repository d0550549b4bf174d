/* `slabcorr match` over banks and rotations, on particles whose places and angles are known. */
#include <stdlib.h>
#include <string.h>

#include "common/complex_math.h"
#include "common/fft.h"
#include "regression/particles.h"

#define ONE "--template in.h5:/template"
#define LISTED ONE " --rotations in.h5:/angles"

static struct particle_scene stored_scene(int axis_count, size_t frames, double noise)
{
    struct particle_scene scene = particle_scene_make(axis_count, frames, noise);
    particle_scene_store(scene);
    return scene;
}

/* Returns the mean score. */
static double expect_particles(const struct particle_scene *scene, double tolerance)
{
    size_t count = scene->axis_count == 3 ? 3 : 1;
    double scores = 0, distance = 0;
    for (int i = 0; i < PARTICLE_COUNT; i++) {
        size_t rank = nearest_peak(scene, i, &distance);
        expect(distance < tolerance, "particle %d is %g pixels off", i, distance);
        for (size_t k = 0; k < count; k++)
            expect_near(match_values("angles")[rank * count + k], listed_angles[i][3 - count + k],
                        0);
        scores += match_values("score")[rank];
    }
    return scores / PARTICLE_COUNT;
}

static void a_bank_gives_each_particle_its_template_angles_and_brightness(void **state)
{
    (void)state;
    for (int axes = 2; axes <= 3; axes++) {
        struct particle_scene scene = stored_scene(axes, 1, 0.02);
        struct outcome run = slabcorr_succeeds(
            "%s --bank in.h5:/bank --rotations in.h5:/angles --write-map", particle_job(axes));
        expect_part(run.err, "15 orientations");
        assert_true(expect_particles(&scene, 0.08) > 0.85);
        struct test_dataset map = dataset_load("out.h5", "/match/map");
        const double *templates = match_values("map_template"),
                     *rotations = match_values("map_rotation");
        for (size_t rank = 0; rank < PARTICLE_COUNT; rank++) {
            double score = match_values("score")[rank];
            size_t place = 0;
            while (place + 1 < map.count && map.values[place] != score)
                place++;
            expect_near(match_values("template")[rank], 1, 0);
            expect_near(templates[place], 1, 0);
            expect_near(listed_angles[(int)rotations[place]][2],
                        match_values("angles")[(rank + 1) * (axes == 3 ? 3 : 1) - 1], 0);
            /* Between the pixels, the gain falls as the score does. */
            expect_near(match_values("amplitude")[rank], 3 * score, 0.08);
        }
        double counted = 0;
        for (int bin = 0; bin < 512; bin++)
            counted += match_values("histogram")[bin];
        expect_near(counted, (double)map.count, 0);
    }
}

/* Where RELION 3.1 puts atoms at 4 on x, y and z, for rot 40, tilt 65 and psi -110. */
static void the_angles_are_relions(void **state)
{
    (void)state;
    double moved[][3] = {{1.97, 2.10, 2.78}, {-3.25, -0.03, 2.33}, {1.24, -3.41, 1.69}};
    for (int atom = 0; atom < 3; atom++) {
        turn_by_angles(listed_angles[0], moved[atom]);
        for (int axis = 0; axis < 3; axis++)
            expect_near(moved[atom][axis], axis == atom ? 4 : 0, 0.02);
    }
}

static void masks_that_turn_and_gaps_find_the_same_particles(void **state)
{
    (void)state;
    struct particle_scene scene = stored_scene(2, 1, 0.02);
    struct test_dataset mask = dataset_load("in.h5", "template");
    for (size_t i = 0; i < mask.count; i++)
        mask.values[i] = mask.values[i] > 0.01 ? 255 : 0;
    dataset_store("in.h5", "outline", mask, H5T_NATIVE_UINT8);
    slabcorr_succeeds("%s " LISTED " --template-mask in.h5:/outline", particle_job(2));
    assert_true(expect_particles(&scene, 0.1) > 0.85);
    for (size_t i = 0; i < scene.images.count; i += 29)
        scene.images.values[i] = NAN;
    particle_scene_store(scene);
    slabcorr_succeeds("%s " LISTED " --edges partial --roi :,5:", particle_job(2));
    assert_true(expect_particles(&scene, 0.15) > 0.85);
}

static void filter_frame(struct test_dataset *images, struct shape shape,
                         double (*gain)(const double *frequency))
{
    struct complex_double *values = test_memory(images->count, sizeof *values);
    for (size_t i = 0; i < images->count; i++)
        values[i].re = images->values[i];
    expect_success(fft_transform(values, shape, FFT_FORWARD));
    for (size_t i = 0; i < images->count; i++) {
        double frequency[AXIS_COUNT];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            frequency[axis] =
                remainder((double)shape_point(shape, i).at[axis] / shape.size[axis], 1);
        values[i] =
            complex_multiply(values[i], complex_make(gain(frequency) / (double)images->count, 0));
    }
    expect_success(fft_transform(values, shape, FFT_BACKWARD));
    for (size_t i = 0; i < images->count; i++)
        images->values[i] = values[i].re;
}

static double lopsided_wedge(const double *k)
{
    return fabs(atan(k[AXIS_Z] / (k[AXIS_X] + 1e-12)) * 180 / M_PI - 20) <= 45;
}

static void the_tilt_range_restores_the_scores_under_a_wedge(void **state)
{
    (void)state;
    struct particle_scene scene = particle_scene_make(3, 1, 0);
    filter_frame(&scene.images, (struct shape){{24, 24, 64}}, lopsided_wedge);
    particle_scene_store(scene);
    slabcorr_succeeds("%s " LISTED " --tilt-range -25:65", particle_job(3));
    double restored = expect_particles(&scene, 0.5);
    slabcorr_succeeds("%s " LISTED " --tilt-range -65:25", particle_job(3));
    expect(restored > 0.85 && match_values("score")[0] < restored - 0.1, "the mean score is %g",
           restored);
}

static double radius_of(const double *k)
{
    return hypot(k[AXIS_Z], hypot(k[AXIS_Y], k[AXIS_X]));
}

static double steep(const double *k)
{
    return 0.03 / (pow(radius_of(k), 2) + 4e-4);
}

static double low_pass(const double *k)
{
    return radius_of(k) < 0.3;
}

static void whitening_finds_what_coloured_noise_hides_also_after_a_low_pass(void **state)
{
    (void)state;
    const struct shape shape = {{24, 24, 64}};
    struct random random = test_random(1);
    struct particle_scene scene = particle_scene_make(3, 1, 0);
    struct test_dataset noise = dataset_make("1x24x24x64");
    for (size_t i = 0; i < noise.count; i++)
        noise.values[i] = 2 * random_normal(&random);
    filter_frame(&noise, shape, steep);
    for (size_t i = 0; i < noise.count; i++)
        scene.images.values[i] += 1000 + noise.values[i];
    particle_scene_store(scene);
    slabcorr_succeeds("%s " LISTED, particle_job(3));
    double plain = match_values("significance")[0];
    for (int round = 0; round < 2; round++) {
        slabcorr_succeeds("%s " LISTED " --whiten", particle_job(3));
        expect_particles(&scene, 0.7);
        expect(match_values("significance")[2] > 1.5 * plain, "significance %g, and %g unwhitened",
               match_values("significance")[2], plain);
        if (round == 0)
            expect_near(match_values("amplitude")[0], 2.7, 0.6);
        filter_frame(&scene.images, shape, low_pass);
        particle_scene_store(scene);
    }
}

/* A glow, dead pixels, a gap between modules and a flat border, none of them near a particle. */
static void whitening_is_not_misled_by_gaps_or_flat_borders(void **state)
{
    (void)state;
    enum { COLUMNS = 64, WIDE = 3 * COLUMNS };
    struct random random = test_random(2);
    struct particle_scene scene = stored_scene(2, 1, 0);
    struct test_dataset wide = dataset_make("1x24x192"), mask = dataset_make("24x192");
    for (size_t i = 0; i < wide.count; i++) {
        size_t y = i / WIDE, x = i % WIDE;
        wide.values[i] =
            0.1 * random_normal(&random) + 30 * cos((double)x / 60) +
            (x < COLUMNS ? scene.images.values[y * COLUMNS + x] : scene.images.values[0]);
        mask.values[i] = x / 4 == 40 || (x > 70 && i % 101 == 0);
    }
    dataset_store("wide.h5", "images", wide, H5T_NATIVE_FLOAT);
    dataset_store("wide.h5", "mask", mask, H5T_NATIVE_UINT8);
    const char *job = "match wide.h5:/images " LISTED " --whiten --peaks 3 --min-distance 5";
    slabcorr_succeeds("%s", job);
    double clean = expect_particles(&scene, 0.5);
    slabcorr_succeeds("%s --mask wide.h5:/mask", job);
    expect_near(expect_particles(&scene, 0.5), clean, 0.02);

    for (size_t i = 0; i < wide.count; i++)
        wide.values[i] = i % WIDE < 150 ? wide.values[i] : wide.values[150];
    dataset_store("flat.h5", "images", wide, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("match flat.h5:/images " LISTED " --whiten --write-map");
    struct test_dataset map = dataset_load("out.h5", "/match/map");
    for (size_t x = 140; x < map.extents[2]; x++)
        expect(x >= 150 ? isnan(map.values[x]) : x > 145 || !isnan(map.values[x]),
               "the score at %zu is %g", x, map.values[x]);
}

static void a_header_that_does_not_fit_the_columns_still_orders_them(void **state)
{
    (void)state;
    static const char *const headers[] = {
        "psi,tilt,rot\n# refined", "psi,tilt,rot\ndeg,deg,deg",
        "loop_\n_rlnAnglePsi #1\n_rlnAngleTilt #2\n_rlnAngleRot #3",
        "psi (deg)\ttilt (deg)\trot (deg)", "# rotations: psi tilt rot"};
    stored_scene(3, 1, 0.02);
    for (size_t i = 0; i < ARRAY_LENGTH(headers); i++) {
        write_text_file("list.txt", test_text("%s\n10 20 30\n", headers[i]));
        expect_part(slabcorr_succeeds("%s " ONE " --rotations list.txt", particle_job(3)).err,
                    "columns 3, 2 and 1");
        expect_near(match_values("rotations")[0], 30, 0);
    }
}

static void false_alarms_cut_by_significance(void **state)
{
    (void)state;
    stored_scene(2, 1, 30);
    slabcorr_succeeds("match in.h5:/images " ONE
                      " --template-mask disk:6 --peaks 441 --min-distance 0");
    const double *scores = match_values("score"), *significances = match_values("significance");
    double mean = 0, variance = 0, expected = 0;
    for (int i = 0; i < 441; i++)
        mean += scores[i] / 441;
    for (int i = 0; i < 441; i++)
        variance += pow(scores[i] - mean, 2) / 441;
    for (int i = 0; i < 441; i++) {
        expect_near(significances[i], (scores[i] - mean) / sqrt(variance), 1e-4);
        expected += significances[i] > 1;
    }
    /* A normal variable exceeds 1 with a chance of 0.158655. */
    slabcorr_succeeds("match in.h5:/images " ONE
                      " --template-mask disk:6 --peaks 441 --min-distance 0 --false-alarms %.4f",
                      441 * 0.158655);
    expect_near(match_values("count")[0], expected, 0);
    expect_near(match_values("cut")[0], mean + sqrt(variance), 1e-5);
    expect_near(match_values("template")[440], -1, 0);
}

static void invert_and_within_keep_the_scores(void **state)
{
    (void)state;
    struct particle_scene scene = stored_scene(2, 1, 0.05);
    slabcorr_succeeds("%s " LISTED " --write-map", particle_job(2));
    const double *whole = match_values("map");
    struct test_dataset region = dataset_make("24x64");
    for (size_t i = 0; i < region.count; i++) {
        scene.images.values[i] *= -1;
        region.values[i] = i / 64 > 9 && i % 64 > 20;
    }
    particle_scene_store(scene);
    dataset_store("in.h5", "region", region, H5T_NATIVE_UINT8);
    slabcorr_succeeds("%s " LISTED " --write-map --invert --within in.h5:/region --threshold 0.85",
                      particle_job(2));
    const double *map = match_values("map"), *templates = match_values("map_template");
    for (size_t i = 0; i < 9 * 49; i++) {
        bool is_within = region.values[(i / 49 + 8) * 64 + i % 49 + 8];
        expect_near(map[i], is_within ? whole[i] : NAN, 2e-4);
        expect_near(templates[i], is_within ? 0 : -1, 0);
    }
    expect_near(match_values("count")[0], 2, 0);
    expect_near(match_values("amplitude")[0], 2.9, 0.3);
}

static void a_star_file_has_relions_centres(void **state)
{
    (void)state;
    struct particle_scene scene = stored_scene(3, 2, 0.02);
    succeeded(shell("mv in.h5 'a tomogram.h5'; ln -s 'a tomogram.h5' in.h5"));
    slabcorr_succeeds(
        "match 'a tomogram.h5:/images' --axes tzyx --peaks 3 --min-distance 8 --frames 1: " LISTED);
    succeeded(shell("slabcorr export out.h5 -o out.star --pixel-size 8.5"));
    char *star = read_file("out.star", NULL);
    expect_part(star, "data_particles\n\nloop_\n_rlnCoordinateX #1\n");
    assert_int_equal(occurrences(star, " \"2@/"), 3);
    for (int i = 0; i < PARTICLE_COUNT; i++) {
        double distance = 0, half[] = {0.5, 0.5, 0.5};
        char *row = strstr(star, "ZAngst #13");
        for (size_t rank = nearest_peak(&scene, i, &distance) + 1; rank > 0; rank--)
            row = strchr(row, '\n') + 1;
        char *centred = strstr(row, ".h5\" \"a tomogram\" ") + strlen(".h5\" \"a tomogram\" ");
        turn_by_angles((double[]){-listed_angles[i][2], -listed_angles[i][1], -listed_angles[i][0]},
                       half);
        for (int k = 0; k < 3; k++) {
            double expected = scene.centres[i][AXIS_X - k] + half[k];
            expect_near(strtod(row, &row), expected, 0.08);
            expect_near(strtod(centred, &centred) / 8.5, expected - (k ? 12 : 32), 0.08);
        }
        for (int k = 0; k < 4; k++)
            expect_near(strtod(row, &row), k < 3 ? listed_angles[i][k] : 1, 0);
    }
    expect_part(shell("slabcorr export out.h5").out,
                "frame,peak,z,y,x,score,amplitude,template,rot,tilt,psi,significance\n");
    expect_outcome(shell("slabcorr export out.h5 --pixel-size 2"), STATUS_REFUSED, "FILE.star");
}

static void a_plot_has_the_angles_and_the_cut(void **state)
{
    (void)state;
    stored_scene(2, 1, 0.02);
    slabcorr_succeeds("%s " LISTED " --threshold 0.8", particle_job(2));
    struct outcome plot = shell("slabcorr plot out.h5 -o out.svg");
    if (strstr(plot.err, "Cairo"))
        skip();
    succeeded(plot);
    expect_part(read_file("out.svg", NULL), ": -110°");
    expect_part(read_file("out.svg", NULL), "cut at 0.8");
}

static void lists_may_be_saved_in_many_ways(void **state)
{
    (void)state;
    stored_scene(3, 1, 0);
    write_text_file("angles.csv", "\xEF\xBB\xBF;psi;tilt;rot\r\n0;-110,5;65;40\r\n1;3;2;1\r\n");
    slabcorr_succeeds("%s " ONE " --roi :18,:18,:18 --rotations angles.csv", particle_job(3));
    assert_memory_equal(match_values("rotations"), ((double[]){40, 65, -110.5, 1, 2, 3}),
                        6 * sizeof(double));
    stored_scene(2, 1, 0);
    succeeded(shell("seq 0 0.2 6.2 >radians.txt"));
    expect_part(slabcorr_succeeds("%s " ONE " --rotations radians.txt -q", particle_job(2)).err,
                "radians, but");
    slabcorr_succeeds("%s " ONE " --rotations 50 --symmetry c3", particle_job(2));
    assert_memory_equal(match_values("rotations"), ((double[]){0, 40, 80}), 3 * sizeof(double));
}

static void impossible_searches_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--bank takes the place", "--bank in.h5:/bank"},
        {"must be above 0", "--rotations 0"},
        {"more than", "--rotations 1e-9"},
        {"line 2: 'x' is not a number", "--rotations typo.txt"},
        {"psi alone", "--rotations in.h5:/template"},
        {"must be Cn", "--rotations 10 --symmetry D2"},
        {"a list is tried as it is", "--rotations in.h5:/angles --symmetry C2"},
        {"but the template is 16x16", "--template-mask in.h5:/images"},
        {"from 0 to 1", "--template-mask in.h5:/negative"},
        {"constant under its mask", "--template-mask disk:0.1"},
        {"is for volumes", "--tilt-range -60:60"},
        {"must rise", "--tilt-range 60:-60"},
        {"--method is zncc", "--invert --method plain"},
        {"is 0 wherever", "--within in.h5:/nowhere"},
    };
    stored_scene(2, 1, 0);
    struct test_dataset negative = dataset_load("in.h5", "template");
    negative.values[0] = -1;
    dataset_store("in.h5", "negative", negative, H5T_NATIVE_FLOAT);
    dataset_store("in.h5", "nowhere", dataset_make("24x64"), H5T_NATIVE_UINT8);
    write_text_file("typo.txt", "10\nx\n");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        slabcorr_refuses(cases[i][0], "%s " ONE " %s", particle_job(2), cases[i][1]);
    slabcorr_refuses("equal sides", "match in.h5:/images --template in.h5:/images --rotations 9");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_angles_are_relions),
    cmocka_unit_test(a_bank_gives_each_particle_its_template_angles_and_brightness),
    cmocka_unit_test(masks_that_turn_and_gaps_find_the_same_particles),
    cmocka_unit_test(the_tilt_range_restores_the_scores_under_a_wedge),
    cmocka_unit_test(whitening_finds_what_coloured_noise_hides_also_after_a_low_pass),
    cmocka_unit_test(whitening_is_not_misled_by_gaps_or_flat_borders),
    cmocka_unit_test(a_header_that_does_not_fit_the_columns_still_orders_them),
    cmocka_unit_test(false_alarms_cut_by_significance),
    cmocka_unit_test(invert_and_within_keep_the_scores),
    cmocka_unit_test(a_star_file_has_relions_centres),
    cmocka_unit_test(a_plot_has_the_angles_and_the_cut),
    cmocka_unit_test(lists_may_be_saved_in_many_ways),
    cmocka_unit_test(impossible_searches_are_refused),
};
SUITE(match_search, tests, true);
