/* Passes that have some of the items, and a first frame of their own. */
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "engine/mpi/ranks.h"
#include "engine/toys.h"
#include "support/command.h"
#include "support/datasets.h"

enum { FRAMES = 21, PIXELS = 6 * 7 };

static const struct device_choice devices[] = {{.cpu = true}, {.gpu_count = 1}, {.all_gpus = true}};

struct parts_run {
    struct toy_settings toy;
    struct run_settings settings;
    struct observer observer;
    bool is_bench;
    size_t items, resumed_items, unreadable_items, busy_devices;
};

static struct error *run_parts(struct parts_run *run)
{
    run->toy.toy = TOY_PARTS;
    run->settings.input = "in.h5";
    run->settings.output = "out.h5";
    run->settings.overwrite = !run->settings.resume;
    struct job job = {&toy_analysis,
                      &run->toy,
                      &run->settings,
                      "",
                      .choices = "",
                      .observer = run->observer,
                      .measure_resident = run->is_bench,
                      .cancel = run->toy.cancel};
    struct run_report report;
    struct error *error = engine_run(NULL, &job, &report);
    run->items = report.items;
    run->resumed_items = report.resumed_items;
    run->unreadable_items = report.unreadable_items;
    run->busy_devices = 0;
    for (size_t i = 0; i < report.device_count; i++)
        run->busy_devices += report.devices[i].items > 0;
    run_report_release(&report);
    return error;
}

static struct test_dataset random_frames(void)
{
    struct random random = test_random(1);
    return dataset_random(&random, "21x6x7", 99);
}

static const double *store_frames(void)
{
    struct test_dataset input = random_frames();
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    return input.values;
}

/* Returns the frames with NaN where they are masked. */
static const double *store_frames_and_masks(void)
{
    struct random random = test_random(2);
    struct test_dataset input = random_frames(), masks = dataset_random(&random, "21x6x7", 60);
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    for (size_t i = 0; i < input.count; i++) {
        masks.values[i] = masks.values[i] == 0;
        input.values[i] = masks.values[i] ? NAN : input.values[i];
    }
    dataset_store("masks.h5", "masks", masks, H5T_NATIVE_UINT8);
    return input.values;
}

/* Items with an x in `lost` could not be read. Returns how many items there are. */
static size_t expect_result(const double *frames, struct range chosen, const char *lost)
{
    struct test_dataset images = dataset_load("out.h5", "/toy/image");
    const double *indices = dataset_load("out.h5", "/toy/frame_index").values,
                 *numbers = dataset_load("out.h5", "/toy/number").values,
                 *statuses = dataset_load("out.h5", "/toy/status").values;
    size_t count = (chosen.end - chosen.begin - 1) / chosen.step;
    assert_int_equal(images.count, count * PIXELS);
    for (size_t item = 0; item < count; item++) {
        size_t own = chosen.begin + (item + 1) * chosen.step,
               first = chosen.begin + (item - item % TOY_PART_LENGTH) * chosen.step;
        bool is_lost = lost && lost[item] == 'x';
        double total = 0;
        for (size_t i = 0; i < PIXELS; i++) {
            expect_near(images.values[item * PIXELS + i],
                        is_lost ? NAN : frames[own * PIXELS + i] - frames[first * PIXELS + i], 0);
            total += frames[(own - chosen.step) * PIXELS + i];
        }
        expect_near(numbers[item], is_lost ? NAN : total, 0);
        expect_near(statuses[item], is_lost ? FLAG_UNREADABLE : 0, 0);
        expect_near(indices[2 * item], (double)chosen.begin, 0);
        expect_near(indices[2 * item + 1], (double)own, 0);
    }
    return count;
}

static const struct range all_frames = {0, FRAMES, 1};

static void any_devices_and_frames_give_the_known_result(void **state)
{
    (void)state;
    const double *frames = store_frames();
    const struct range choices[] = {all_frames, {3, 20, 2}};
    for (size_t i = 0; i < 18; i++) {
        struct parts_run run = {.settings = {.selection.frames = {true, choices[i % 2]},
                                             .devices = devices[i % 3],
                                             .batch = i / 6,
                                             .threads = 3}};
        expect_success(run_parts(&run));
        assert_int_equal(run.items, expect_result(frames, choices[i % 2], NULL));
    }
}

static void a_part_is_shared_even_if_one_batch_would_hold_it(void **state)
{
    (void)state;
    store_frames();
    struct parts_run run = {{.part_length = 8}, {.devices = devices[2], .batch = 10}};
    expect_success(run_parts(&run));
    assert_int_equal(run.busy_devices, 4);
}

static void expect_resumes(const double *frames, const char *mask)
{
    atomic_int cancel = 0, left = 0;
    struct parts_run run = {{.cancel = &cancel, .batches_left = &left},
                            {.resume = true, .mask = mask, .threads = 1, .batch = 1, .streams = 1}};
    size_t stops = 0;
    for (;; stops++) {
        cancel = 0;
        left = 1 + (int)stops % 2;
        run.settings.devices = devices[stops % 3];
        struct error *error = run_parts(&run);
        if (!error)
            break;
        expect_error_at(__FILE__, __LINE__, error, STATUS_SIGNAL_BASE + SIGTERM, "of this pass");
        assert_true(stops < 100);
    }
    assert_true(stops > 10);
    assert_int_equal(run.resumed_items + run.items, expect_result(frames, all_frames, NULL));
}

static void a_run_resumes_within_any_part(void **state)
{
    (void)state;
    expect_resumes(store_frames(), NULL);
}

static void each_first_frame_has_its_own_mask_across_resumes(void **state)
{
    (void)state;
    expect_resumes(store_frames_and_masks(), "masks.h5");
}

/* Frame 9 is the first of a part. */
static void unreadable_items_count_once_over_all_parts(void **state)
{
    (void)state;
    struct test_dataset input = random_frames();
    for (size_t i = 0; i < PIXELS; i++)
        input.values[PIXELS + i] = 0;
    dataset_store_damaged("in.h5", input, H5T_NATIVE_UINT16, ".x.......x..........x");
    for (size_t i = 0; i < ARRAY_LENGTH(devices); i++) {
        struct parts_run run = {
            .settings = {.on_bad_chunk = BAD_CHUNK_IS_SKIPPED, .devices = devices[i]}};
        expect_success(run_parts(&run));
        expect_result(input.values, all_frames, "x.......xxxx.......x");
        assert_int_equal(run.unreadable_items, 6);
    }
}

struct shown_progress {
    size_t done, faults;
};

/* The second pass over the last part comes after the end was reached. */
static void watch_progress(void *context, int pass, size_t done, size_t total)
{
    struct shown_progress *shown = context;
    if (shown->done == FRAMES - 1)
        return;
    shown->faults += pass != 0 || done < shown->done || total != FRAMES - 1;
    shown->done = done;
}

static void the_parts_show_as_one_pass(void **state)
{
    (void)state;
    store_frames();
    struct shown_progress shown = {0};
    expect_success(run_parts(&(struct parts_run){
        .settings.batch = 1, .observer = {.progress = watch_progress, .context = &shown}}));
    assert_int_equal(shown.faults, 0);
    assert_int_equal(shown.done, FRAMES - 1);
}

static void bench_refuses_passes_that_it_cannot_repeat(void **state)
{
    (void)state;
    store_frames();
    for (size_t length = 5; length < 30; length += 20)
        expect_refusal(run_parts(&(struct parts_run){{.part_length = length}, .is_bench = true}),
                       "bench cannot time toy");
}

static void there_may_be_thousands_of_passes(void **state)
{
    (void)state;
    struct test_dataset input = dataset_make("1001x6x7");
    for (size_t i = 0; i < input.count; i++)
        input.values[i] = (double)i;
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    struct parts_run run = {{.part_length = 1}, {.devices = devices[0], .threads = 2}};
    expect_success(run_parts(&run));
    assert_int_equal(run.items, 1000);
    struct test_dataset images = dataset_load("out.h5", "/toy/image");
    for (size_t i = 0; i < images.count; i++)
        expect_near(images.values[i], PIXELS, 0);
}

/* The toys are in no program but this, so it starts itself as the ranks, which end in this first
 * test. There are more of them than the last part has items. */
static void ranks_give_the_known_result(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    const char *folder = getenv("PARTS_FOLDER");
    if (folder) {
        assert_int_equal(chdir(folder), 0);
        expect_success(ranks_start());
        struct parts_run run = {.settings = {.devices = devices[0], .threads = 1}};
        struct error *error = run_parts(&run);
        ranks_finish();
        exit(error || run.items != FRAMES - 1);
    }
    const double *frames = store_frames();
    succeeded(shell("PARTS_FOLDER=$PWD TMPDIR=$PWD " MPIRUN " -n 3 /proc/%d/exe parts", getpid()));
    expect_result(frames, all_frames, NULL);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(ranks_give_the_known_result),
    cmocka_unit_test(any_devices_and_frames_give_the_known_result),
    cmocka_unit_test(a_part_is_shared_even_if_one_batch_would_hold_it),
    cmocka_unit_test(a_run_resumes_within_any_part),
    cmocka_unit_test(each_first_frame_has_its_own_mask_across_resumes),
    cmocka_unit_test(unreadable_items_count_once_over_all_parts),
    cmocka_unit_test(the_parts_show_as_one_pass),
    cmocka_unit_test(bench_refuses_passes_that_it_cannot_repeat),
    cmocka_unit_test(there_may_be_thousands_of_passes),
};
SUITE(parts, tests, false);
