/* Runs that are stopped and go on. A slow fake GPU makes a run as good as endless. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/interrupt.h"
#include "config.h"
#include "regression/background.h"
#include "support/datasets.h"

enum { FRAMES = 3000 };

#define MATCH "match in.h5 --template gauss:1 --peaks 3 --write-map"
#define FAKE "\"$SLABCORR_FAKES/slabcorr\" "
#define ENDLESS "env FAKE_CUDA_MICROSECONDS=40000 " FAKE MATCH " --batch 2"

static void prepare(void)
{
    if (!getenv("SLABCORR_FAKES"))
        skip();
    struct random random = test_random(1);
    dataset_store("in.h5", "images", dataset_random(&random, "3000x10x11", 99), H5T_NATIVE_UINT8);
    expect_outcome(slabcorr(MATCH " -o whole.h5"), 0, "");
}

/* Stops a run into out.h5 once it has added to the `done` items, which it updates. */
static struct outcome stop(int signal, const char *options, size_t *done)
{
    pid_t child = background_start(ENDLESS " -o out.h5 %s", options);
    *done = background_await_checkpoint(child, "out.h5.partial", *done);
    kill(child, signal);
    struct outcome outcome = background_finish(child);
    *done = background_await_checkpoint(child, "out.h5.partial", 0);
    return outcome;
}

static void expect_completion(struct outcome outcome, size_t done)
{
    expect_outcome(outcome, 0, "");
    expect_same_results("out.h5", "whole.h5", "/match");
    expect_near(json_number(read_file("stats.json", NULL), "items", 0), (double)(FRAMES - done), 0);
    assert_false(file_exists("out.h5.partial"));
}

static void each_signal_then_other_devices_give_the_same_bits(void **state)
{
    (void)state;
    prepare();
    size_t done = 0;
    struct outcome outcome = stop(SIGINT, "--devices 0", &done);
    expect_outcome(outcome, 128 + SIGINT, test_text("SIGINT; %zu of 3000 frames are safe", done));
    outcome = stop(SIGTERM, "--devices 0,1,2 --resume", &done);
    expect_outcome(outcome, 128 + SIGTERM, "the same command with --resume goes on");
    expect_outcome(stop(SIGKILL, "--devices 1,2 --streams 2 --resume", &done), 128 + SIGKILL, "");
    assert_false(file_exists("out.h5"));
    expect_completion(
        slabcorr(MATCH " -o out.h5 --resume --threads 3 --batch 7 --stats stats.json"), done);
}

static void ranks_stop_together_and_others_go_on(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    prepare();
    size_t done = 0;
    const int signals[] = {SIGTERM, SIGKILL};
    for (int i = 0; i < 2; i++) {
        pid_t launcher =
            background_start(MPIRUN " -n %d sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK$PMI_RANK; "
                                    "exec " ENDLESS " -o out.h5 --devices 0 --resume'",
                             3 - i);
        background_await_checkpoint(launcher, "out.h5.partial", done);
        kill((pid_t)strtol(read_file("pid1", NULL), NULL, 10), signals[i]);
        struct outcome outcome = background_finish(launcher);
        assert_int_not_equal(outcome.status, 0);
        done = background_await_checkpoint(launcher, "out.h5.partial", 0);
        if (signals[i] == SIGTERM)
            expect_part(outcome.err, test_text("%zu of 3000 frames are safe", done));
    }
    expect_completion(shell(MPIRUN " -n 4 \"$SLABCORR\" " MATCH " -o out.h5 --resume --devices cpu "
                                   "--threads 1 --stats stats.json"),
                      done);
}

static void a_rank_without_its_device_stops_the_others(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    prepare();
    expect_outcome(shell("timeout 100 " MPIRUN " -n 1 " FAKE MATCH " --devices 3 : "
                         "-n 1 env CUDA_VISIBLE_DEVICES=0 " FAKE MATCH " --devices 3"),
                   2, "rank 1");
}

static void set_format_version(const char *path, int version)
{
    /* HDF5 would cut the journal off. */
    size_t size = 0, new_size = 0;
    const char *before = read_file(path, &size);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t group = H5Gopen2(file, "match", H5P_DEFAULT);
    hid_t attribute = H5Aopen(group, "format_version", H5P_DEFAULT);
    assert_true(H5Awrite(attribute, H5T_NATIVE_INT, &version) >= 0);
    H5Aclose(attribute);
    H5Gclose(group);
    H5Fclose(file);
    read_file(path, &new_size);
    FILE *stream = fopen(path, "ab");
    expect(stream, "cannot open %s", path);
    fwrite(before + new_size, 1, size - new_size, stream);
    fclose(stream);
}

static void a_change_is_refused_by_name_and_costs_nothing(void **state)
{
    (void)state;
    prepare();
    dataset_store("mask.h5", "mask", dataset_make("10x11"), H5T_NATIVE_UINT8);
    size_t done = 0;
    stop(SIGKILL, "--devices 0", &done);
    static const char *const changes[][2] = {
        {"", "holds an interrupted run"},
        {"--resume --peaks 4", "--peaks was 3, and is now 4"},
        {"--resume --threshold 0.25", "--threshold was at its default, and is now 0.25"},
        {"--resume --frames 1:", "--frames"},
        {"--resume --mask mask.h5", "--mask"},
        {"--resume --overwrite --method plain", "--overwrite without --resume"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++)
        expect_outcome(slabcorr(MATCH " -o out.h5 %s", changes[i][0]), 2, changes[i][1]);
    shell("cp -p in.h5 dated.h5; touch -d 2001-01-01 in.h5; cp out.h5.partial later.h5.partial");
    expect_outcome(slabcorr(MATCH " -o out.h5 --resume"), 2, "in.h5 was");
    shell("touch -r dated.h5 in.h5; ln -s in.h5 link.h5");
    set_format_version("later.h5.partial", 2);
    expect_outcome(slabcorr(MATCH " -o later.h5 --resume"), 2, "later version");
    expect_completion(slabcorr("match ./link.h5 --write-map --template GAUSS:1 --peaks 03 "
                               "--method zncc -o out.h5 --resume --stats stats.json"),
                      done);
}

static void resume_starts_a_run_or_leaves_a_finished_one(void **state)
{
    (void)state;
    prepare();
    write_text_file("out.h5.partial", "cut short before its first checkpoint");
    expect_completion(slabcorr(MATCH " -o out.h5 --resume --stats stats.json"), 0);
    expect_outcome(shell("ln out.h5 first.h5"), 0, "");
    expect_outcome(slabcorr(MATCH " -o out.h5 --resume"), 0, "");
    expect_outcome(slabcorr(MATCH " -o out.h5 --resume --peaks 2"), 2, "--peaks was 3");
    assert_true(same_file("out.h5", "first.h5"));

    expect_outcome(slabcorr(MATCH " -o near.h5 --frames 0:2 --threshold 0.5"), 0, "");
    expect_outcome(slabcorr(MATCH " -o near.h5 --frames 0:2 --threshold .50 --resume"), 0, "");
    expect_outcome(
        slabcorr(MATCH " -o near.h5 --frames 0:2 --threshold 0.5000000000000001 --resume"), 2,
        "--threshold was 0.5,");
}

/* Stored results hold these lines, and every later version must make the same. */
static void the_identity_keeps_its_form(void **state)
{
    (void)state;
    dataset_store("in.h5", "images", dataset_make("2x10x11"), H5T_NATIVE_UINT8);
    shell("touch -d @1000.5 in.h5");
    slabcorr_succeeds(MATCH " --threshold .50 --edges WHOLE --batch 1");
    size_t size = 0;
    read_file("in.h5", &size);
    char *owned = realpath("in.h5", NULL);
    const char *path = test_text("%s", owned);
    free(owned);
    const char *identity = attribute_text("out.h5", "/match", "identity");
    assert_int_equal(occurrences(identity, "\n"), 7);
    expect_part(identity, test_text("--input = %s\n", path));
    expect_part(identity,
                "--template = gauss:1\n--peaks = 3\n--threshold = 0.5\n--write-map = true\n");
    expect_part(identity, "the input's shape = 2x10x11 uint8\n");
    expect_part(identity,
                test_text("the file %s = %zu bytes, modified at 1000.500000000\n", path, size));
    expect_outcome(slabcorr(MATCH " -o in.h5:/results"), 0, "");
    expect_part(attribute_text("in.h5", "/results/match", "identity"),
                "the input's pixels = hash 4fdcd09a664840d5\n");
}

static void a_template_beside_the_result_is_known_by_its_pixels(void **state)
{
    (void)state;
    struct random random = test_random(1);
    const char *job = "match in.h5:/images --template in.h5:/template -o in.h5:/results --resume";
    dataset_store("in.h5", "images", dataset_random(&random, "2x10x11", 99), H5T_NATIVE_UINT8);
    dataset_store("in.h5", "template", dataset_random(&random, "4x4", 99), H5T_NATIVE_UINT8);
    succeeded(slabcorr("%s", job));
    succeeded(slabcorr("%s", job));
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    H5Ldelete(file, "template", H5P_DEFAULT);
    H5Fclose(file);
    dataset_store("in.h5", "template", dataset_random(&random, "4x4", 99), H5T_NATIVE_UINT8);
    expect_outcome(slabcorr("%s", job), STATUS_REFUSED, "the input's pixels was hash");
}

static void the_old_result_survives_until_the_new_one_is_complete(void **state)
{
    (void)state;
    prepare();
    expect_outcome(slabcorr(MATCH " --peaks 1 -o out.h5"), 0, "");
    shell("cp out.h5 old.h5");
    size_t done = 0;
    stop(SIGKILL, "--devices 0 --overwrite", &done);
    expect_outcome(shell("cmp out.h5 old.h5"), 0, "");
    expect_completion(slabcorr(MATCH " -o out.h5 --resume --stats stats.json"), done);
}

static volatile sig_atomic_t hangups;

static void count_hangup(int signal)
{
    (void)signal;
    hangups++;
}

static void a_hangup_waits_until_the_result_is_in_place(void **state)
{
    (void)state;
    signal(SIGHUP, count_hangup);
    interrupt_catch();
    interrupt_defer_all();
    raise(SIGHUP);
    int while_deferred = hangups;
    interrupt_release();
    signal(SIGHUP, SIG_DFL);
    assert_int_equal(while_deferred, 0);
    assert_int_equal(hangups, 1);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_signal_then_other_devices_give_the_same_bits),
    cmocka_unit_test(ranks_stop_together_and_others_go_on),
    cmocka_unit_test(a_rank_without_its_device_stops_the_others),
    cmocka_unit_test(a_change_is_refused_by_name_and_costs_nothing),
    cmocka_unit_test(resume_starts_a_run_or_leaves_a_finished_one),
    cmocka_unit_test(the_identity_keeps_its_form),
    cmocka_unit_test(a_template_beside_the_result_is_known_by_its_pixels),
    cmocka_unit_test(the_old_result_survives_until_the_new_one_is_complete),
    cmocka_unit_test(a_hangup_waits_until_the_result_is_in_place),
};
SUITE(resume, tests, false);
