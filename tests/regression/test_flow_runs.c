/* The result of `flow` does not depend on how a run is split, or on where it is stopped. */
#include <stdlib.h>
#include <unistd.h>

#include "analysis/flow/flow.h"
#include "config.h"
#include "device/device.h"
#include "regression/fields.h"
#include "regression/splitting.h"

/* Between them they have every kind of pass. */
static const char *const jobs[] = {
    "flow in.h5 --window 32,16 --background min --replace --smooth 8 --statistics",
    "flow in.h5 --window 21 --method dic --pairs first --background mean --time-step 2",
    "flow in.h5 --window 32,16 --pairs ab --ensemble",
    "flow in.h5 --window 32 --pairs ab --equalise --background min --background-per-pulse --derive "
    "swirl,rotation",
};

static void store_stack(void)
{
    struct movie movie =
        store_footage((struct footage){{{1, 70, 90}}, 13, {{0, 0.7, -1.1}, .wave = 0.3}, SPECKLES});
    fill_box(movie, 4, rectangle(10, 10, 40, 40), 20);
    movie_frame(movie, 5)[900] = NAN;
    store_movie(movie, H5T_NATIVE_FLOAT);
}

static bool is_on_cpu(void)
{
    return device_under_test() == DEVICE_CPU;
}

static void expect_same_bits(const char *program, const char *const *ways, size_t count)
{
    store_stack();
    for (size_t job = 0; job < ARRAY_LENGTH(jobs); job++) {
        slabcorr_succeeds("%s", jobs[job]);
        for (size_t i = 0; i < count; i++)
            expect_same_run(program, jobs[job], ways[i]);
    }
}

static void batch_and_threads_change_no_bit(void **state)
{
    (void)state;
    const char *const ways[] = {
        test_text("--devices %s --threads 1 --batch 1 --streams 1", is_on_cpu() ? "cpu" : "0"),
        test_text("--devices %s --threads 5 --batch 5", is_on_cpu() ? "cpu" : "0,0"),
    };
    expect_same_bits("slabcorr", ways, ARRAY_LENGTH(ways));
}

/* The scratch of that many threads is several times the cap. */
static void a_tight_cap_leaves_threads_idle_and_changes_no_bit(void **state)
{
    (void)state;
    if (!is_on_cpu())
        skip();
    const char *way = "--devices cpu --threads 24 --memory 3M";
    expect_same_bits("slabcorr", &way, 1);
}

static const char fake_program[] = "\"$SLABCORR_FAKES/slabcorr\"";

static bool has_fakes(void)
{
    return getenv("SLABCORR_FAKES") && is_on_cpu();
}

static void fake_gpus_change_no_bit(void **state)
{
    (void)state;
    if (!has_fakes())
        skip();
    static const char *const ways[] = {"--devices 0 --batch 3 --streams 4",
                                       "--devices all,cpu --batch 1"};
    expect_same_bits(fake_program, ways, ARRAY_LENGTH(ways));
}

static void ranks_change_no_bit(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    const char *way = test_text("--threads 1 --devices %s", is_on_cpu() ? "cpu" : "0");
    expect_same_bits(MPIRUN " -n 3 \"$SLABCORR\"", &way, 1);
}

/* The cap is less than the pair as it is stored, so the frames must stay outside the arena. */
static void expect_same_in_tiles(const char *job, const char *memory)
{
    slabcorr_succeeds("%s", job);
    const char *options = test_text("--threads 1 --memory %s --devices", memory);
    expect_same_run("slabcorr", job, test_text("%s %s", options, is_on_cpu() ? "cpu" : "0"));
    if (has_fakes())
        expect_same_run(fake_program, job, test_text("%s 0", options));
}

static void tiles_of_an_image_change_no_bit(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct movie movie =
        footage_draw(&random, (struct footage){{{1, 2100, 260}}, 2, {{0, 3, -2}, .wave = 2}});
    store_movie(movie, H5T_NATIVE_INT16);
    dataset_store("dark.h5", "dark", dataset_random(&random, "2100x260", 3), H5T_NATIVE_UINT8);
    expect_same_in_tiles("flow in.h5 --window 32,32", "2M");
    if (has_fakes()) {
        struct outcome unpinned =
            shell("FAKE_CUDA_NO_PINNING=1 %s flow in.h5 --memory 2M --threads 1 --devices 0",
                  fake_program);
        expect_outcome(unpinned, STATUS_REFUSED, "ulimit -l");
    }
    store_movie(movie, H5T_NATIVE_DOUBLE);
    expect_same_in_tiles("flow in.h5 --window 32 --step 40 --method dic --dark dark.h5", "8M");
}

static void tiles_of_a_volume_change_no_bit(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct footage footage = {{{96, 96, 32}}, 2, {{1, -1.5, 0.5}}, .density = 0.01};
    store_movie(footage_draw(&random, footage), H5T_NATIVE_DOUBLE);
    expect_same_in_tiles("flow in.h5 --axes tzyx --window 16 --step 15 --method dic", "3M");
}

/* The reference changes several times, and the seventh frame is upside down, so it is searched for.
 */
static void store_fading_stack(void)
{
    struct movie movie =
        store_fading((struct footage){{{1, 80, 96}}, 21, {{0, 0.2, -0.3}}, SPECKLES}, 10);
    size_t pixels = shape_volume(movie.shape);
    double *turned = test_memory(pixels, sizeof *turned);
    for (size_t i = 0; i < pixels; i++)
        turned[i] = movie_frame(movie, 7)[pixels - 1 - i];
    memcpy(movie_frame(movie, 7), turned, pixels * sizeof *turned);
    for (size_t frame = 2; frame < 12; frame++)
        movie_frame(movie, frame)[3000] = 9000;
    store_movie(movie, H5T_NATIVE_FLOAT);
}

static void searches_and_later_references_change_no_bit_however_split(void **state)
{
    (void)state;
    const char *job = "flow in.h5 --method dic --pairs first --window 32,24 --step 18 --statistics";
    store_fading_stack();
    slabcorr_succeeds("%s", job);
    assert_true(flowed("reference_frame")[19] > 12);
    expect_near(
        flowed("displacement")[2 * (6 * flow_dataset("position").count / 2 + node_near(30, 48))],
        18, 4);
    expect_same_run("slabcorr", job,
                    test_text("--devices %s --threads 1 --batch 1", is_on_cpu() ? "cpu" : "0"));
    expect_same_run("slabcorr", job,
                    test_text("--devices %s --threads 5 --batch 3", is_on_cpu() ? "cpu" : "0,0"));
    if (has_fakes())
        expect_same_run(fake_program, job, "--devices all --batch 2");
#ifdef HAVE_MPI
    expect_same_run(MPIRUN " -n 3 \"$SLABCORR\"", job,
                    test_text("--threads 1 --devices %s", is_on_cpu() ? "cpu" : "0"));
#endif
}

static void a_run_resumes_over_each_change_of_reference(void **state)
{
    (void)state;
    if (!is_on_cpu())
        skip();
    struct flow_settings flow = {
        PAIRS_FIRST,           METHOD_DIC,         .windows = {1, {{1, {24}}}}, .step = {1, {18}},
        .median_threshold = 2, .least_score = NAN, .strain_window = 3};
    store_fading_stack();
    assert_true(run_until(&flow_analysis, &flow, "whole.h5", NO_STOP));
    struct test_dataset references = dataset_load("whole.h5", "/flow/reference_frame");
    int pass = 2;
    for (size_t pair = 1; pair < references.count; pair++)
        if (references.values[pair] != references.values[pair - 1])
            assert_false(run_until(&flow_analysis, &flow, "out.h5", (struct stop){pass++, pair}));
    assert_true(pass > 4 && run_until(&flow_analysis, &flow, "out.h5", NO_STOP));
    expect_same_results("out.h5", "whole.h5", "/flow");
}

static void a_run_resumes_from_a_stop_in_every_pass(void **state)
{
    (void)state;
    if (!is_on_cpu())
        skip();
    enum { PASSES = 3 };
    static const struct flow_settings cases[] = {
        {PAIRS_FIRST, METHOD_DIC, .background = "min", .statistics = true},
        {PAIRS_SEQUENCE, METHOD_PIV, .background = "mean", .ensemble = true},
    };
    store_stack();
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct flow_settings flow = cases[i];
        flow.windows = (struct window_choice){2, {{1, {32}}, {1, {24}}}};
        flow.median_threshold = 2;
        flow.strain_window = 3;
        assert_true(run_until(&flow_analysis, &flow, "whole.h5", NO_STOP));
        /* In the middle of each pass, and again with its last batch. */
        for (int pass = 0; pass < PASSES; pass++) {
            assert_false(run_until(&flow_analysis, &flow, "out.h5", (struct stop){pass, 4}));
            assert_false(run_until(&flow_analysis, &flow, "out.h5", (struct stop){pass, 8}));
        }
        assert_true(run_until(&flow_analysis, &flow, "out.h5", NO_STOP));
        expect_same_results("out.h5", "whole.h5", "/flow");
        assert_true(unlink("out.h5") == 0 && unlink("whole.h5") == 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(batch_and_threads_change_no_bit),
    cmocka_unit_test(a_tight_cap_leaves_threads_idle_and_changes_no_bit),
    cmocka_unit_test(fake_gpus_change_no_bit),
    cmocka_unit_test(ranks_change_no_bit),
    cmocka_unit_test(tiles_of_an_image_change_no_bit),
    cmocka_unit_test(tiles_of_a_volume_change_no_bit),
    cmocka_unit_test(searches_and_later_references_change_no_bit_however_split),
    cmocka_unit_test(a_run_resumes_over_each_change_of_reference),
    cmocka_unit_test(a_run_resumes_from_a_stop_in_every_pass),
};
SUITE(flow_runs, tests, true);
