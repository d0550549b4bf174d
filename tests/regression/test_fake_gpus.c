/* The real engine on the fake CUDA runtime. SLABCORR_FAKES names the folder of those programs. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "config.h"
#include "fake_cuda/fake.h"
#include "support/command.h"
#include "support/datasets.h"

#define MATCH "match in.h5 --template gauss:1.5 --peaks 4 --write-map"

/* Stores a stack, and the CPU's result for it. Signed pixels bring in the conditioning stage. */
static void prepare(const char *extents)
{
    if (!getenv("SLABCORR_FAKES"))
        skip();
    struct random random = test_random(1);
    dataset_store("in.h5", "images", dataset_random(&random, extents, 100), H5T_NATIVE_INT16);
    assert_int_equal(slabcorr(MATCH " -o cpu.h5").status, 0);
}

static struct outcome fake(const char *environment, const char *program, const char *arguments)
{
    return shell(": >log; rm -f out.h5; FAKE_CUDA_LOG=log %s timeout 60 \"$SLABCORR_FAKES/%s\" %s",
                 environment, program, arguments);
}

static struct outcome agrees_with_the_cpu(const char *environment, const char *options)
{
    struct outcome outcome =
        fake(environment, "slabcorr",
             test_text(MATCH " -o out.h5 --overwrite --stats stats.json %s", options));
    expect(outcome.status == 0, "%s %s: %s", environment, options, outcome.err);
    expect_same_results("out.h5", "cpu.h5", "/match");
    return outcome;
}

static void every_way_to_split_a_run_gives_the_same_bits(void **state)
{
    (void)state;
    static const char *const ways[] = {
        "--devices auto",
        "--devices 2",
        "--devices 3,0 --streams 1",
        "--devices 0,0,0 --batch 5",
        "--devices all,cpu",
        "--devices 0,2 --transfer mapped",
        "--devices all --transfer pageable",
        "--devices 0 --threads 1",
        "--devices 2,3 --threads 9 --streams 7 --batch 3",
    };
    prepare("203x30x41");
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(ways); i++)
        agrees_with_the_cpu(test_text("FAKE_CUDA_SEED=%zu FAKE_CUDA_CONTEXT_DELAY=20000", i),
                            ways[i % ARRAY_LENGTH(ways)]);
    expect_part(agrees_with_the_cpu("OMP_THREAD_LIMIT=2", "--devices all").err, "OMP_THREAD_LIMIT");
}

static void only_the_named_gpus_get_a_context(void **state)
{
    (void)state;
    prepare("20x30x41");
    agrees_with_the_cpu("CUDA_VISIBLE_DEVICES=0,3", "--devices 1 --transfer pageable");
    const char *log = read_file("log", NULL);
    assert_int_equal(occurrences(log, "context on"), 1);
    assert_int_equal(occurrences(log, "pinning"), 0);
    expect_part(log, "context on 3");
    expect_part(attribute_text("out.h5", "/match", "devices"), "GPU 1 (fake 3)");

    struct outcome missing = fake("CUDA_VISIBLE_DEVICES=0,3", "slabcorr", MATCH " --devices 2");
    assert_int_equal(missing.status, STATUS_REFUSED);
    expect_part(missing.err, "no GPU 2");
    expect_part(agrees_with_the_cpu("CUDA_VISIBLE_DEVICES=", "").err, "using the CPU");
}

static void each_gpu_is_sized_from_its_own_memory(void **state)
{
    (void)state;
    prepare("100x100x120");
    agrees_with_the_cpu("", "--devices 0,1,cpu");
    const char *stats = read_file("stats.json", NULL);
    assert_true(json_number(stats, "batch", 1) < json_number(stats, "batch", 0));
    assert_true(json_number(stats, "arena_bytes", 1) <= 4 * MEBIBYTE);
    double items = 0;
    for (int device = 1; device <= 3; device++) {
        assert_true(json_number(stats, "items", device) > 0);
        items += json_number(stats, "items", device);
    }
    expect_near(items, 100, 0);

    struct outcome tight = fake("", "slabcorr", MATCH " --devices 1 --batch 100 -o tight.h5");
    assert_int_equal(tight.status, STATUS_REFUSED);
    expect_part(tight.err, "GPU 1 (fake 1): in.h5:/images (100x100x120 int16)");
    assert_false(file_exists("tight.h5") || file_exists("tight.h5.partial"));
}

static void refused_pinning_is_said_once_and_survived(void **state)
{
    (void)state;
    prepare("50x30x41");
    const char *said = agrees_with_the_cpu("FAKE_CUDA_NO_PINNING=1", "--batch 4 -q").err;
    assert_int_equal(occurrences(said, "cannot be pinned"), 1);
    agrees_with_the_cpu("FAKE_CUDA_NO_PINNING=1", "--transfer mapped");
}

static void each_planted_fault_is_caught(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"no-set-device", "before cudaSetDevice"},  {"early-pinning", "pinned before GPU"},
        {"late-allocation", "in the steady state"}, {"default-stream", "on the default stream"},
        {"missing-wait", "without waiting"},        {"early-reuse", "reused before"},
    };
    /* In a few batches, every poll might happen to find its batch over. */
    prepare("1000x30x41");
    for (size_t i = 0; i < 3 * ARRAY_LENGTH(faults); i++) {
        const char *const *fault = faults[i % ARRAY_LENGTH(faults)];
        /* A long wait for the other contexts leaves early pinning no chance to go unnoticed. */
        struct outcome outcome =
            fake(test_text("FAKE_CUDA_SEED=%zu FAKE_CUDA_CONTEXT_DELAY=%d", i,
                           i % ARRAY_LENGTH(faults) == 1 ? 5000000 : 0),
                 test_text("planted-%s", fault[0]), MATCH " --devices 0,3 --batch 4 -o out.h5");
        expect(outcome.status == FAKE_VIOLATION_STATUS, "%s went unnoticed: %s", fault[0],
               outcome.err);
        expect_part(outcome.err, fault[1]);
    }
}

/* Without these calls a run is slower, or has finished already. */
static bool may_fail(const char *log)
{
    static const char *const calls[] = {
        "Destroy", "Free", "HostRegister", "Unregister", "StreamSynchronize", "PCIBusId"};
    const char *line = strstr(log, "failed ");
    line = test_text("%.*s", (int)strcspn(line, "\n"), line);
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
        if (strstr(line, calls[i]))
            return true;
    return false;
}

static void a_failure_at_any_call_ends_the_run_with_a_message(void **state)
{
    (void)state;
    prepare("5x12x14");
    int call = 1, failed_runs = 0;
    for (;; call++) {
        struct outcome outcome = fake(test_text("FAKE_CUDA_FAIL_AT=%d", call), "slabcorr",
                                      MATCH " --devices 0,2 --streams 2 --batch 1 -o out.h5");
        const char *log = read_file("log", NULL);
        if (!strstr(log, "failed "))
            break;
        if (outcome.status == 0) {
            expect(may_fail(log), "call %d went unreported: %s", call, log);
            expect_same_results("out.h5", "cpu.h5", "/match");
            continue;
        }
        failed_runs++;
        assert_in_range(outcome.status, STATUS_FAILED, STATUS_REFUSED);
        expect_part(outcome.err, "injected failure");
        expect_part(outcome.err, "GPU ");
        assert_false(file_exists("out.h5"));
    }
    assert_true(failed_runs > 100);
}

static void threads_keep_to_their_gpus_nodes(void **state)
{
    (void)state;
    cpu_set_t granted;
    assert_int_equal(sched_getaffinity(0, sizeof granted, &granted), 0);
    int processors[2], found = 0;
    for (int processor = 0; found < 2 && processor < CPU_SETSIZE; processor++)
        if (CPU_ISSET(processor, &granted))
            processors[found++] = processor;
    if (found < 2)
        skip();
    prepare("50x30x41");
    for (int node = 0; node < 2; node++)
        shell("gpu=sys/bus/pci/devices/fa4e:0%d:00.0 node=sys/devices/system/node/node%d; mkdir -p "
              "$gpu $node; "
              "echo %d >$gpu/numa_node; echo %d,1000-1001 >$node/cpulist",
              3 * node, node, node, processors[node]);

    const char *machine = "FAKE_CUDA_SYSFS=sys";
    agrees_with_the_cpu(machine, "--devices 0,3 --threads 4 --batch 5");
    expect_part(read_file("log", NULL),
                test_text("launch on 0 from processor %d\n", processors[0]));
    expect_part(read_file("log", NULL),
                test_text("launch on 3 from processor %d\n", processors[1]));
    agrees_with_the_cpu(machine, "--devices 3 --no-affinity");
    expect_part(read_file("log", NULL), "launch on 3 from processor -1");
    agrees_with_the_cpu(test_text("%s taskset -c %d", machine, processors[0]), "--devices 3");
    expect_part(read_file("log", NULL),
                test_text("launch on 3 from processor %d\n", processors[0]));
    expect_part(fake(machine, "slabcorr", "devices").out, "bus FA4E:03:00.0; NUMA node 1");
}

static void devices_lists_and_measures_every_gpu(void **state)
{
    (void)state;
    prepare("50x30x41");
    const char *json = fake("", "slabcorr", "devices --json").out;
    expect_near(json_number(json, "memory_bytes", 2), 64 * MEBIBYTE, 0);
    assert_int_equal(occurrences(json, "\"kind\": \"gpu\""), 4);
    assert_int_equal(occurrences(json, "\"kind\": \"cpu\""), 1);

    json = fake("CUDA_VISIBLE_DEVICES=1,1", "slabcorr", "devices --bandwidth in.h5 --json").out;
    for (int measurement = 0; measurement < 4; measurement++)
        assert_true(json_number(json, "from_device_pageable", measurement) > 0 &&
                    json_number(json, "to_device_pinned", measurement) > 0);
    for (int device = 0; device < 3; device++)
        assert_true(json_number(json, "bytes_per_second_from_input", device) > 0);

    const char *text =
        fake("CUDA_VISIBLE_DEVICES=0 FAKE_CUDA_FAIL_AT=2", "slabcorr", "devices").out;
    expect_part(text, "cannot be used: creating a context: injected failure");
    expect_part(text, "CPU (");
}

static void ranks_divide_a_machines_gpus(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    prepare("101x30x41");
    struct outcome two = shell(MPIRUN " -n 2 \"$SLABCORR_FAKES/slabcorr\" " MATCH " -o two.h5");
    expect(two.status == 0, "%s", two.err);
    expect_same_results("two.h5", "cpu.h5", "/match");
    assert_string_equal(attribute_text("two.h5", "/match", "devices"),
                        "GPU 0 (fake 0) of rank 0, GPU 2 (fake 2) of rank 0, GPU 1 (fake 1) of "
                        "rank 1, GPU 3 (fake 3) of rank 1");

    /* A scheduler has divided them already. */
    struct outcome given =
        shell(MPIRUN " -n 2 sh -c 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK$PMI_RANK,3 "
                     "\"$SLABCORR_FAKES/slabcorr\" " MATCH " -o given.h5'");
    expect(given.status == 0, "%s", given.err);
    assert_int_equal(occurrences(attribute_text("given.h5", "/match", "devices"), "GPU"), 4);

    /* Rank 0 alone would need two minutes. */
    struct outcome broken =
        shell("timeout 60 " MPIRUN
              " -n 1 env FAKE_CUDA_MICROSECONDS=2400000 \"$SLABCORR_FAKES/slabcorr\" " MATCH
              " --devices 0 --batch 1 --streams 1 -o broken.h5"
              " : -n 1 env FAKE_CUDA_FAIL_AT=100 \"$SLABCORR_FAKES/slabcorr\" " MATCH
              " --devices 0 --batch 1 --streams 1 -o broken.h5");
    assert_int_equal(broken.status, STATUS_FAILED);
    assert_int_equal(occurrences(broken.err, "slabcorr: rank 1: frames "), 1);
    assert_false(file_exists("broken.h5"));
}

static void auto_goes_on_without_the_gpus_that_it_cannot_use(void **state)
{
    (void)state;
    prepare("40x30x41");
    struct outcome outcome = agrees_with_the_cpu("FAKE_CUDA_TAKEN=1 FAKE_CUDA_FULL=4", "-q");
    expect_part(outcome.err, "GPU 0: creating a context: busy");
    expect_part(attribute_text("out.h5", "/match", "warnings"), "GPU 2 (fake 2): ");
    assert_string_equal(attribute_text("out.h5", "/match", "devices"),
                        "GPU 1 (fake 1), GPU 3 (fake 3)");
    expect_part(agrees_with_the_cpu("FAKE_CUDA_TAKEN=15", "").err, "using the CPU");
    expect_outcome(fake("FAKE_CUDA_TAKEN=1", "slabcorr", MATCH " --devices all"), STATUS_FAILED,
                   "busy");
    expect_outcome(fake("", "slabcorr", MATCH " --memory 1K"), STATUS_REFUSED, "raise --memory");
}

static void ranks_tell_slices_apart_and_go_on_without_one(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    prepare("40x30x41");
    static const char *const ranks =
        MPIRUN " -n 2 sh -c 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK$PMI_RANK,3 "
               "\"$SLABCORR_FAKES/slabcorr\" " MATCH " -o out.h5 --overwrite'";
    succeeded(shell("FAKE_CUDA_SLICES=1 %s", ranks));
    assert_int_equal(occurrences(attribute_text("out.h5", "/match", "devices"), "GPU"), 4);
    succeeded(shell("FAKE_CUDA_TAKEN=2 timeout 60 %s", ranks));
    assert_int_equal(occurrences(attribute_text("out.h5", "/match", "devices"), "GPU"), 3);
    expect_part(attribute_text("out.h5", "/match", "warnings"), "without a GPU");
    expect_same_results("out.h5", "cpu.h5", "/match");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_way_to_split_a_run_gives_the_same_bits),
    cmocka_unit_test(only_the_named_gpus_get_a_context),
    cmocka_unit_test(each_gpu_is_sized_from_its_own_memory),
    cmocka_unit_test(refused_pinning_is_said_once_and_survived),
    cmocka_unit_test(each_planted_fault_is_caught),
    cmocka_unit_test(a_failure_at_any_call_ends_the_run_with_a_message),
    cmocka_unit_test(threads_keep_to_their_gpus_nodes),
    cmocka_unit_test(devices_lists_and_measures_every_gpu),
    cmocka_unit_test(ranks_divide_a_machines_gpus),
    cmocka_unit_test(auto_goes_on_without_the_gpus_that_it_cannot_use),
    cmocka_unit_test(ranks_tell_slices_apart_and_go_on_without_one),
};
SUITE(fake_gpus, tests, false);
