/* However a series is shared, stopped or squeezed, its result is the same. */
#include <signal.h>
#include <stdlib.h>

#include "analysis/dynamics/dynamics.h"
#include "config.h"
#include "engine/job.h"
#include "regression/series.h"
#include "regression/splitting.h"

#define FAKE "\"$SLABCORR_FAKES/slabcorr\""

/* Its sums depend on their order. In one frame the top is invalid, which is all that a device has.
 */
static void store_floats(size_t frames, size_t height, size_t width)
{
    struct test_series series = series_make(frames, height, width, 1e4, true);
    for (size_t i = 0; i < series.images.count; i++) {
        size_t frame = i / series.pixels;
        bool is_invalid = frame == 5 || (frame == 9 && i % series.pixels < series.pixels / 2);
        series.images.values[i] = is_invalid ? NAN : series.images.values[i] / 7;
    }
    series_store(series, H5T_NATIVE_FLOAT);
}

static void devices_batches_and_memory_change_no_bit(void **state)
{
    (void)state;
    static const char *const jobs[] = {SERIES_JOB " --two-time 2", SERIES_JOB " --lags linear:all",
                                       "dynamics in.h5:/images --method ddm --taper"};
    bool is_cpu = device_under_test() == DEVICE_CPU;
    store_floats(150, 40, 48);
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        const char *job = test_text("%s --stats stats.json", jobs[i]);
        slabcorr_succeeds("%s", job);
        expect_same_run("slabcorr", job,
                        is_cpu ? "--devices cpu --threads 2 --batch 7 --memory 1200K"
                               : "--devices 0,0,0 --batch 7");
        expect_near(json_number(read_file("stats.json", NULL), "items", 0), 150, 0);
        if (is_cpu && getenv("SLABCORR_FAKES")) {
            expect_same_run(FAKE, job, "--devices 0,2,3,cpu --batch 20");
            expect_near(json_number(read_file("stats.json", NULL), "items", 1), 38, 0);
        }
#ifdef HAVE_MPI
        if (i == 0)
            expect_same_run(MPIRUN " -n 3 \"$SLABCORR\"", job,
                            is_cpu ? "--devices cpu --threads 1" : "--devices 0");
#endif
    }
}

/* An analysis's finish_pass has no room for a context of the test's. */
static int checkpoints_left;

/* Every window is short, and every checkpoint is due. It stops in the window after the last. */
static struct error *finish_and_stop(void *state, int pass, const int64_t *const *reductions,
                                     const struct result_view *result, bool *again)
{
    struct dynamics_plan *plan = state;
    if (plan->progress->step == STEP_FRAMES && checkpoints_left == 0)
        return error_new(STATUS_SIGNAL_BASE + SIGTERM, "stopped");
    plan->next_checkpoint = 1e-9;
    struct error *error = sweep_finish(state, pass, reductions, result, again);
    checkpoints_left -= plan->progress->is_checkpoint;
    plan->progress->window = size_min(plan->progress->window, 1111);
    return error;
}

/* Returns how many runs it took. Each has other devices, or another batch. */
static size_t run_in_pieces(struct dynamics_settings settings, size_t memory)
{
    struct analysis stopping = dynamics_analysis;
    stopping.finish_pass = finish_and_stop;
    remove("split.h5");
    for (size_t runs = 1;; runs++) {
        bool is_cpu = device_under_test() == DEVICE_CPU;
        struct run_settings run = {
            .input = "in.h5:/images",
            .output = "split.h5",
            .resume = true,
            .batch = 9 + runs,
            .threads = 3,
            .memory = memory,
            .devices = {.cpu = is_cpu, .gpu_count = is_cpu ? 0 : 1 + (runs + 2) % 3}};
        struct run_report report;
        checkpoints_left = 1;
        struct error *error =
            engine_run(NULL, &(struct job){&stopping, &settings, &run, "", .choices = ""}, &report);
        run_report_release(&report);
        if (!error) {
            expect_same_results("split.h5", "out.h5", "/dynamics");
            return runs;
        }
        expect_error_at(__FILE__, __LINE__, error, STATUS_SIGNAL_BASE + SIGTERM,
                        settings.block_frames ? "the finished sweeps are safe in split.h5.partial, "
                                                "and the same command with --resume"
                                              : "--resume");
    }
}

static void a_run_resumes_inside_a_sweep_and_between_sweeps(void **state)
{
    (void)state;
    struct dynamics_settings settings = {.lags = {true, 8}};
    store_floats(4000, 8, 32);
    slabcorr_succeeds("dynamics in.h5:/images");
    assert_true(run_in_pieces(settings, 0) >= 4);

    series_store(series_make(200, 40, 48, 5, true), H5T_NATIVE_UINT8);
    slabcorr_succeeds("dynamics in.h5:/images --two-time 2");
    settings.block_frames = 2;
    assert_true(run_in_pieces(settings, 640 * KIBIBYTE) >= 2);
}

static void what_cannot_fit_is_refused_with_its_size(void **state)
{
    (void)state;
    series_store(series_make(100, 32, 32, 5, true), H5T_NATIVE_UINT8);
    slabcorr_refuses("raise --memory", SERIES_JOB " --two-time 1 --memory 64K");
    hid_t file = H5Fcreate("long.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, (hsize_t[]){10000000, 8, 8}, NULL);
    H5Dclose(
        H5Dcreate2(file, "images", H5T_NATIVE_UINT8, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Sclose(space);
    H5Fclose(file);
    slabcorr_refuses("10000000x10000000", "dynamics long.h5 --two-time 1");
    expect_part(succeeded(slabcorr("bench " SERIES_JOB " -o out.h5")).out, "\"resident\": ");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(devices_batches_and_memory_change_no_bit),
    cmocka_unit_test(a_run_resumes_inside_a_sweep_and_between_sweeps),
    cmocka_unit_test(what_cannot_fit_is_refused_with_its_size),
};
SUITE(dynamics_runs, tests, true);
