/* A result does not depend on how the machine is used. */
#include <string.h>

#include "base/file.h"
#include "config.h"
#include "device/device.h"
#include "support/command.h"
#include "support/datasets.h"

#define MATCH "match in.h5 --template gauss:2 --peaks 6 --write-map"

/* One frame has a beam and one a NaN, so that every way of scoring takes part. */
static void store_input(void)
{
    struct random random = test_random(1);
    struct test_dataset input = dataset_random(&random, "61x70x90", 9);
    input.values[7 * 70 * 90 + 3000] = 1e9;
    input.values[30 * 70 * 90 + 3000] = NAN;
    dataset_store("in.h5", "images", input, H5T_NATIVE_FLOAT);
}

static void the_split_changes_no_bit(void **state)
{
    (void)state;
    static const char *const ways[] = {
        "--threads 1",
        "--threads 5 --batch 7",
        "--batch 1 --streams 1",
        "--memory 200M",
        "--transfer pageable --batch 9",
        "--transfer mapped --batch 9 --no-affinity",
    };
    static const char *const methods[] = {"zncc", "phase:0.5"};
    store_input();
    for (size_t method = 0; method < ARRAY_LENGTH(methods); method++) {
        const char *job = test_text(MATCH " --method %s", methods[method]);
        assert_int_equal(slabcorr("%s -o one.h5 --overwrite", job).status, 0);
        for (size_t i = 0; i < ARRAY_LENGTH(ways); i++) {
            slabcorr_succeeds("%s %s", job, ways[i]);
            expect_same_results("out.h5", "one.h5", "/match");
        }
        slabcorr_succeeds("%s --batch 5 --devices %s", job,
                          device_under_test() == DEVICE_CPU ? "cpu,cpu" : "0,0,0");
        expect_same_results("out.h5", "one.h5", "/match");
    }
}

static void a_shrunken_team_does_every_frame(void **state)
{
    (void)state;
    store_input();
    slabcorr_succeeds(MATCH);
    struct outcome outcome = shell("OMP_THREAD_LIMIT=1 OMP_DYNAMIC=true \"$SLABCORR\" " MATCH
                                   " --threads 4 --batch 3 --devices %s -o few.h5",
                                   device_under_test() == DEVICE_CPU ? "cpu" : "0,0");
    expect(outcome.status == 0, "%s", outcome.err);
    expect_same_results("few.h5", "out.h5", "/match");
}

static void memory_caps_the_arena(void **state)
{
    (void)state;
    store_input();
    slabcorr_succeeds(MATCH " --threads 2 --stats free.json");
    double unlimited = json_number(read_file("free.json", NULL), "arena_bytes", 0);
    slabcorr_succeeds(MATCH " --threads 2 --stats capped.json --memory %.0f", 0.8 * unlimited);
    assert_true(json_number(read_file("capped.json", NULL), "arena_bytes", 0) <= 0.8 * unlimited);
    slabcorr_refuses("raise --memory", MATCH " --memory 10K");
    slabcorr_refuses("no GPU 63", MATCH " --devices 63");
}

static void the_trace_has_every_batch(void **state)
{
    (void)state;
    store_input();
    slabcorr_succeeds(MATCH " --batch 10 --threads 1 --trace trace.json");
    const char *trace = read_file("trace.json", NULL);
    assert_int_equal(occurrences(trace, "\"kernels\""), 7);
    assert_true(json_number(trace, "dur", 1) > 0 &&
                json_number(trace, "ts", 2) > json_number(trace, "ts", 1));
    assert_true(trace[0] == '[' && strcmp(trace + strlen(trace) - 4, "}\n]\n") == 0);
    slabcorr_refuses("would replace an input", MATCH " --trace ./in.h5");
}

static void ranks_write_one_result(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    struct outcome refused = shell("OMPI_COMM_WORLD_SIZE=2 \"$SLABCORR\" " MATCH);
    assert_int_equal(refused.status, STATUS_REFUSED);
    expect_part(refused.err, "no MPI");
#else
    store_input();
    slabcorr_succeeds(MATCH);
    const char *ranks = test_text(MPIRUN " -n 3 \"$SLABCORR\" " MATCH " -o ranks.h5 --devices %s",
                                  device_under_test() == DEVICE_CPU ? "cpu" : "0");
    struct outcome outcome = shell("%s --stats stats.json", ranks);
    expect(outcome.status == 0, "%s", outcome.err);
    expect_same_results("ranks.h5", "out.h5", "/match");
    assert_int_equal(occurrences(outcome.err, "The result is in"), 1);
    for (int rank = 0; rank < 3; rank++)
        expect_near(json_number(read_file("stats.json", NULL), "items", rank + 1), 20.5, 0.5);

    outcome = shell("%s --overwrite --frames 0:2", ranks);
    expect(outcome.status == 0, "with more ranks than frames: %s", outcome.err);
    outcome = shell("%s", ranks);
    assert_int_equal(outcome.status, STATUS_REFUSED);
    assert_int_equal(occurrences(outcome.err, "--overwrite replaces it"), 1);
#endif
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_split_changes_no_bit), cmocka_unit_test(a_shrunken_team_does_every_frame),
    cmocka_unit_test(memory_caps_the_arena),    cmocka_unit_test(the_trace_has_every_batch),
    cmocka_unit_test(ranks_write_one_result),
};
SUITE(devices, tests, true);
