#include "resample/resample.h"
#include "support/awkward.h"

static const float *resample(struct resample_arguments call)
{
    struct trial trial = {STAGE_RESAMPLE, NULL, call.frame_count, &call, sizeof call};
    trial_input(&trial, &call.frames, call.frame_count * shape_volume(call.from) * sizeof(float));
    trial_output(&trial, &call.images, call.frame_count * shape_volume(call.to) * sizeof(float));
    return ((const struct resample_arguments *)trial_run(&trial))->images;
}

static void binning_takes_the_mean_of_what_is_no_hole(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct shape from = {{9, 13, 37}}, to = {{4, 6, 18}};
    float *frames = awkward_clean_frames(&random, 2 * shape_volume(from));
    const float *got = resample((struct resample_arguments){
        2, from, to, {{2, 0, 0, 0.5F}, {0, 2, 0, 0.5F}, {0, 0, 2, 0.5F}}, frames});
    for (size_t i = 0; i < shape_volume(to); i++) {
        struct point at = shape_point(to, i);
        double sum = 0, count = 0;
        for (int k = 0; k < 8; k++) {
            struct point source = point_add(point_add(at, at), point_make(k / 4, k / 2 % 2, k % 2));
            float pixel = frames[shape_volume(from) + shape_index(from, source)];
            sum += is_hole(pixel) ? 0 : pixel;
            count += !is_hole(pixel);
        }
        expect_near(got[shape_volume(to) + i], sum / count, 1e-6);
    }
}

static void a_turned_ramp_is_exact_and_has_holes_outside(void **state)
{
    (void)state;
    enum { HEIGHT = 21, WIDTH = 35 };
    float ramp[HEIGHT][WIDTH];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            ramp[y][x] = (float)(3 * y - x);
    struct shape shape = {{1, HEIGHT, WIDTH}};
    const float *got = resample((struct resample_arguments){
        1, shape, shape, {{1}, {0, 0.8F, -0.6F, 7.03F}, {0, 0.6F, 0.8F, -2.03F}}, ramp[0]});
    for (int i = 0; i < HEIGHT * WIDTH; i++) {
        struct point at = shape_point(shape, (size_t)i);
        double y = 0.8 * at.at[AXIS_Y] - 0.6 * at.at[AXIS_X] + 7.03;
        double x = 0.6 * at.at[AXIS_Y] + 0.8 * at.at[AXIS_X] - 2.03;
        double beyond = fmax(fabs(y - 10) - 10, fabs(x - 17) - 17);
        assert_int_equal(is_hole(got[i]), beyond > 0.5);
        if (beyond < 0)
            expect_near(got[i], 3 * y - x, 1e-4);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(binning_takes_the_mean_of_what_is_no_hole),
    cmocka_unit_test(a_turned_ramp_is_exact_and_has_holes_outside),
};
SUITE(resample, tests, true);
