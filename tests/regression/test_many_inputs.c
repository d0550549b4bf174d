/* --each, and runs on files other than HDF5 that stop and go on. */
#include <signal.h>
#include <stdlib.h>

#include "base/file.h"
#include "config.h"
#include "input/user_files.h"
#include "regression/background.h"

#define MATCH "match --template gauss:1 --write-map"
#define ENDLESS                                                                                    \
    "env FAKE_CUDA_MICROSECONDS=40000 \"$SLABCORR_FAKES/slabcorr\" " MATCH " --batch 2 --devices " \
    "0"

static struct test_dataset noise(const char *extents)
{
    struct random random = test_random(1);
    return dataset_random(&random, extents, 255);
}

static void store_inputs(void)
{
    mrc_store("a.mrc", noise("5x20x24"));
    zarr_store("c.zarr", noise("3x50x40"));
    dataset_store("d.h5", "images", noise("2x12x12"), H5T_NATIVE_FLOAT);
}

static double items_done(void)
{
    return json_number(read_file("stats.json", NULL), "items", 0);
}

static void expect_own_results(const char *job, const char *group)
{
    static const char *const inputs[] = {"a.mrc", "c.zarr", "d.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(inputs); i++) {
        slabcorr_succeeds("%s %s", job, inputs[i]);
        const char *result = test_text("new/results/%c.%s.h5", *inputs[i], group + 1);
        expect_same_results(result, "out.h5", group);
        assert_string_equal(attribute_text(result, group, "identity"),
                            attribute_text("out.h5", group, "identity"));
    }
}

static void each_input_gets_the_result_of_its_own_run(void **state)
{
    (void)state;
    static const char *const jobs[][2] = {{MATCH, "/match"},
                                          {"align --write-images", "/align"},
                                          {"flow --window 8", "/flow"},
                                          {"correlogram --range 0:256", "/correlogram"}};
    store_inputs();
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        succeeded(slabcorr("%s --each '*.mrc' c.zarr/ d.h5 -o new/results --stats stats.json",
                           jobs[i][0]));
        expect_near(items_done(), i == 2 ? 7 : 10, 0);
        expect_own_results(jobs[i][0], jobs[i][1]);
    }
    write_text_file("job.ini", attribute_text("new/results/a.match.h5", "/match", "config"));
    expect_part(succeeded(slabcorr("run job.ini -o again.h5")).err, "5 frames");
}

static void a_bad_input_costs_only_itself(void **state)
{
    (void)state;
    store_inputs();
    zarr_store("b.zarr", noise("4x20x20"));
    succeeded(shell("mv b.zarr/1.0.0 kept; touch b.zarr/1.0.0"));
    write_text_file("job.ini", "input = a.mrc\ninput = b.zarr\ninput = lost.tif\ninput = c.zarr\n"
                               "input = d.h5\neach = true\noutput = new/results\n");
    struct outcome outcome = slabcorr(MATCH " --config job.ini --batch 4");
    expect_outcome(outcome, STATUS_FAILED, "2 of 5 inputs got no result, starting with b.zarr");
    expect_part(outcome.err, "cannot open lost.tif");
    expect_own_results(MATCH, "/match");
    succeeded(shell("mv kept b.zarr/1.0.0; rm -f new/results/*.partial"));
    expect_outcome(slabcorr(MATCH " --config job.ini --resume --stats stats.json"), STATUS_REFUSED,
                   "1 of 5");
    expect_near(items_done(), 4, 0);
}

static void what_would_collide_is_refused_first(void **state)
{
    (void)state;
    store_inputs();
    npy_store("a.npy", noise("2x12x12"));
    succeeded(shell("cp d.h5 a.match.h5; mkdir run.1 run.2; cp a.mrc run.1; cp a.mrc run.2"));
    static const char *const cases[][2] = {
        {"d.h5 a.mrc a.npy -o new", "a.mrc and a.npy would both have the result new/a.match.h5"},
        {"d.h5 a.mrc a.match.h5 --overwrite", "both an input and"},
        {"d.h5 a.mrc --stats a.mrc", "would replace the input a.mrc"},
        {"d.h5 c.zarr --trace c.zarr/.zarray", "would replace the input c.zarr"},
        {"d.h5 run.1 --trace run.1/a.mrc", "no report"},
        {"d.h5 c.zarr --stats c.match.h5", "would replace a result"},
        {"d.h5 a.mrc -o out.h5", "names the folder"},
        {"d.h5 a.mrc -o a.npy", "names the folder"},
    };
    const char *before = shell("ls -lR").out;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_outcome(slabcorr(MATCH " --each %s", cases[i][0]), STATUS_REFUSED, cases[i][1]);
    slabcorr_refuses("would replace an input", MATCH " c.zarr --stats c.zarr/1.0.0");
    expect_outcome(slabcorr(MATCH " c.zarr -o c.zarr/0.0.0 --overwrite"), STATUS_REFUSED,
                   "would replace the input");
    assert_string_equal(shell("ls -lR").out, before);
    succeeded(slabcorr(MATCH " --each run.1 run.2"));
    assert_true(file_exists("run.1.match.h5") && file_exists("run.2.match.h5"));
}

static void a_glob_that_has_gained_the_results_can_be_used_again(void **state)
{
    (void)state;
    store_inputs();
    succeeded(slabcorr(MATCH " --each *.h5 --stats stats.json"));
    succeeded(shell("cp d.h5 e.h5"));
    succeeded(slabcorr(MATCH " --each *.h5 --stats stats.json --resume"));
    assert_string_equal(shell("ls *.h5").out, "d.h5\nd.match.h5\ne.h5\ne.match.h5\n");
}

static void ranks_go_on_together_after_a_bad_input(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    if (device_under_test() >= 0)
        skip();
    store_inputs();
    expect_outcome(
        shell("timeout 100 " MPIRUN " -n 2 \"$SLABCORR\" " MATCH
              " --each a.mrc lost.npy c.zarr d.h5 -o new/results --devices cpu --threads 1"),
        STATUS_REFUSED, "1 of 4");
    expect_own_results(MATCH, "/match");
}

static void stop_early(int signal, const char *arguments, const char *partial)
{
    pid_t child = background_start(ENDLESS " %s", arguments);
    background_await_checkpoint(child, partial, 0);
    kill(child, signal);
    expect_outcome(background_finish(child), 128 + signal, "");
}

static void a_signal_stops_all_the_inputs(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_FAKES") || device_under_test() >= 0)
        skip();
    store_inputs();
    npy_store("b.npy", noise("1000x10x11"));
    stop_early(SIGTERM, "--each a.mrc b.npy d.h5", "b.match.h5.partial");
    assert_true(file_exists("a.match.h5") && !file_exists("d.match.h5"));
    expect_outcome(slabcorr(MATCH " --each a.mrc b.npy d.h5 --resume"), 0, "Resumed after");
    assert_true(file_exists("b.match.h5") && file_exists("d.match.h5"));
}

static void every_format_resumes_unless_a_file_has_changed(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_FAKES") || device_under_test() >= 0)
        skip();
    static const char *const cases[][2] = {
        {"in.npy", "in.npy"},    {"in.mrc", "in.mrc"},          {"in.zarr", "in.zarr/500.0.0"},
        {"all", "all/f500.mrc"}, {"all/*.mrc", "all/f500.mrc"},
#ifdef HAVE_TIFF
        {"in.tif", "in.tif"},
#endif
    };
    struct test_dataset stack = noise("1000x10x11");
    npy_store("in.npy", stack);
    mrc_store("in.mrc", stack);
    zarr_store("in.zarr", stack);
    succeeded(shell("mkdir all"));
    for (size_t i = 0; i < stack.extents[0]; i++)
        mrc_store(test_text("all/f%zu.mrc", i), frame_of(stack, i));
#ifdef HAVE_TIFF
    tiff_store("in.tif", stack, "w", NULL, true);
#endif
    succeeded(slabcorr(MATCH " in.npy -o whole.h5"));
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const char *arguments = test_text("%s -o out.h5 --resume", cases[i][0]);
        stop_early(SIGINT, arguments, "out.h5.partial");
        succeeded(shell("touch -r %s time; touch -d yesterday %s", cases[i][1], cases[i][1]));
        expect_outcome(slabcorr(MATCH " %s", arguments), STATUS_REFUSED, "and is now");
        succeeded(shell("touch -r time %s; touch in.zarr/notes.txt", cases[i][1]));
        expect_outcome(slabcorr(MATCH " %s", arguments), 0, "Resumed after");
        expect_same_results("out.h5", "whole.h5", "/match");
        succeeded(shell("rm out.h5"));
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_input_gets_the_result_of_its_own_run),
    cmocka_unit_test(a_bad_input_costs_only_itself),
    cmocka_unit_test(what_would_collide_is_refused_first),
    cmocka_unit_test(a_glob_that_has_gained_the_results_can_be_used_again),
    cmocka_unit_test(ranks_go_on_together_after_a_bad_input),
    cmocka_unit_test(a_signal_stops_all_the_inputs),
    cmocka_unit_test(every_format_resumes_unless_a_file_has_changed),
};

SUITE(many_inputs, tests, true);
