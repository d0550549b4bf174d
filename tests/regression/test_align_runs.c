/* The result of `align` does not depend on how a run is split, or on where it is stopped. */
#include <stdlib.h>
#include <unistd.h>

#include "analysis/align/align.h"
#include "config.h"
#include "device/device.h"
#include "regression/alignment.h"
#include "regression/splitting.h"

static const char *const jobs[] = {
    "align in.h5 --write-images",
    "align in.h5 --reference previous --write-images --interpolation fourier",
    "align in.h5 --reference 3",
    "align in.h5 --model affine --frames 4:15 --blur 1.5",
    "align in.h5 --model nonrigid --block 32 --frames 4:15 --write-images",
};

/* The first frame of the middle four is foreign, so the mean needs every kind of pass. */
static void store_input(void)
{
    struct random random = test_random(1);
    struct movie movie = exposed_movie(&random, 20, 53, 67, 1.5, 50);
    replace_frames(&random, movie, 8, 1, 50);
    fill_frame(movie, 13, 0);
    movie_frame(movie, 5)[900] = NAN;
    movie_frame(movie, 6)[900] = 1e9;
    store_movie(movie, H5T_NATIVE_FLOAT);
}

static const char *devices(const char *cpu, const char *gpu)
{
    return device_under_test() == DEVICE_CPU ? cpu : gpu;
}

/* Each way is a command, and options to follow the job's. */
static void expect_same_bits(const char *const (*ways)[2], size_t count)
{
    store_input();
    for (size_t job = 0; job < ARRAY_LENGTH(jobs); job++) {
        slabcorr_succeeds("%s", jobs[job]);
        for (size_t i = 0; i < count; i++)
            expect_same_run(ways[i][0], jobs[job], ways[i][1]);
    }
}

static void batch_threads_and_memory_change_no_bit(void **state)
{
    (void)state;
    const char *own = test_text("--devices %s", devices("cpu", "0"));
    const char *const ways[][2] = {
        {"slabcorr", test_text("%s --threads 1 --batch 1 --streams 1", own)},
        {"slabcorr", test_text("%s --threads 5 --batch 7", own)},
        {"slabcorr", test_text("%s --threads 2 --memory %s", own, devices("1M", "100M"))},
        {"slabcorr", test_text("--devices %s --batch 3", devices("cpu,cpu", "0,0"))},
    };
    expect_same_bits(ways, ARRAY_LENGTH(ways));
}

static void a_gpu_with_room_gets_each_frame_once(void **state)
{
    (void)state;
    bool is_fake = device_under_test() == DEVICE_CPU;
    if (is_fake && !getenv("SLABCORR_FAKES"))
        skip();
    store_input();
    slabcorr_succeeds("align in.h5");
    expect_same_run(is_fake ? "\"$SLABCORR_FAKES/slabcorr\"" : "slabcorr", "align in.h5",
                    "--devices 0 --batch 3 --stats stats.json");
    expect_near(json_number(read_file("stats.json", NULL), "bytes_copied_in", 0),
                20 * 53 * 67 * sizeof(float), 0);
}

static void fake_gpus_change_no_bit(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_FAKES") || device_under_test() != DEVICE_CPU)
        skip();
    static const char *const ways[][2] = {
        {"\"$SLABCORR_FAKES/slabcorr\"", "--devices 0 --batch 3 --streams 4"},
        {"\"$SLABCORR_FAKES/slabcorr\"", "--devices all,cpu --batch 2"},
        {"\"$SLABCORR_FAKES/slabcorr\"", "--devices 0,2 --transfer mapped"},
    };
    expect_same_bits(ways, ARRAY_LENGTH(ways));
}

static void ranks_change_no_bit(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    const char *const ways[][2] = {
        {MPIRUN " -n 3 \"$SLABCORR\"", test_text("--threads 1 --devices %s", devices("cpu", "0"))},
    };
    expect_same_bits(ways, ARRAY_LENGTH(ways));
}

static void a_run_resumes_from_a_stop_in_every_pass(void **state)
{
    (void)state;
    if (device_under_test() != DEVICE_CPU)
        skip();
    static const struct {
        enum reference_kind kind;
        int least_passes;
        enum model model;
    } cases[] = {{ONTO_MEAN, 4},
                 {ONTO_PREVIOUS, 3},
                 {ONTO_FIRST, 2},
                 {ONTO_MEAN, 4, MODEL_RIGID},
                 {ONTO_MEAN, 4, MODEL_NONRIGID},
                 {ONTO_PREVIOUS, 3, MODEL_NONRIGID}};
    store_input();
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct align_settings align = {{cases[i].kind},      INFINITY,
                                       .write_images = true, .interpolation = INTERPOLATION_CUBIC,
                                       .fill = NAN,          .model = (int)cases[i].model,
                                       .max_angle = 3,       .block = {1, {32}}};
        assert_true(run_until(&align_analysis, &align, "whole.h5", NO_STOP));
        /* In the middle of each pass, and again with its last batch. */
        int pass = 0;
        while (!run_until(&align_analysis, &align, "out.h5",
                          (struct stop){pass, 4, .needs_sums = true}) &&
               !run_until(&align_analysis, &align, "out.h5",
                          (struct stop){pass, 16, .needs_sums = true}))
            pass++;
        assert_true(pass + 1 >= cases[i].least_passes);
        expect_same_results("out.h5", "whole.h5", "/align");
        assert_true(unlink("out.h5") == 0 && unlink("whole.h5") == 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(batch_threads_and_memory_change_no_bit),
    cmocka_unit_test(a_gpu_with_room_gets_each_frame_once),
    cmocka_unit_test(fake_gpus_change_no_bit),
    cmocka_unit_test(ranks_change_no_bit),
    cmocka_unit_test(a_run_resumes_from_a_stop_in_every_pass),
};
SUITE(align_runs, tests, true);
