/* Where a result goes, and what it must never destroy on the way. */
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "regression/background.h"
#include "support/datasets.h"

#define OPTIONS " --template gauss:1 --peaks 3 --write-map"
#define MATCH "match in.h5" OPTIONS

static struct test_dataset prepare(void)
{
    struct random random = test_random(1);
    struct test_dataset images = dataset_random(&random, "9x20x21", 99);
    dataset_store("in.h5", "images", images, H5T_NATIVE_UINT8);
    expect_outcome(shell("cp in.h5 original.h5"), 0, "");
    expect_outcome(slabcorr(MATCH " -o whole.h5"), 0, "");
    return images;
}

static void expect_values(const char *file, const char *path, struct test_dataset expected)
{
    struct test_dataset found = dataset_load(file, path);
    assert_int_equal(found.count, expected.count);
    assert_memory_equal(found.values, expected.values, expected.count * sizeof(double));
}

static void expect_result(const char *file, const char *parent)
{
    static const char *const names[] = {"position", "score",       "count",
                                        "map",      "frame_index", "status"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        expect_values(file, test_text("%s/match/%s", parent, names[i]),
                      dataset_load("whole.h5", test_text("/match/%s", names[i])));
}

static void the_input_is_never_overwritten(void **state)
{
    (void)state;
    prepare();
    shell("mkdir sub; ln -s . here; ln -s in.h5 soft.h5; ln in.h5 hard.h5; ln in.h5 a.partial;"
          "ln -s in.h5 b.partial; ln in.h5 c.r.match.partial.new");
    static const char *const spellings[] = {"in.h5",
                                            "./in.h5",
                                            "sub/../in.h5",
                                            "$PWD/in.h5",
                                            "here/in.h5",
                                            "soft.h5",
                                            "hard.h5",
                                            "a",
                                            "b",
                                            "c:/r",
                                            "in.h5:/images",
                                            "x --stats hard.h5",
                                            "x --trace soft.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
        expect_outcome(slabcorr(MATCH " --overwrite -o %s", spellings[i]), 2, "replace");
    expect_outcome(shell("cmp in.h5 original.h5"), 0, "");
}

static void a_group_that_holds_an_input_is_not_replaced(void **state)
{
    (void)state;
    prepare();
    expect_outcome(slabcorr(MATCH " --frames 0:1 --roi 0:12,0:12 -o in.h5:/r"), 0, "");
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    H5Lcreate_soft("/r/match/map", file, "alias", H5P_DEFAULT, H5P_DEFAULT);
    H5Fclose(file);
    static const char *const uses[] = {
        "in.h5:/r/match/map --template disk:1",
        "in.h5://r/./match/map --template disk:1",
        "in.h5:/alias --template disk:1",
        "in.h5:/images --template in.h5:/r/match/map",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(uses); i++)
        expect_outcome(slabcorr("match %s -o in.h5:/r --overwrite", uses[i]), 2,
                       "would replace the input");
    /* align has read some frames by the time of the check. */
    expect_outcome(slabcorr("align in.h5:/images --write-images -o in.h5:/r"), 0, "");
    expect_outcome(slabcorr("align in.h5:/r/align/images -o in.h5:/r --overwrite"), 2,
                   "would replace the input");
}

static void leftovers_are_not_written_through(void **state)
{
    (void)state;
    prepare();
    shell("echo precious >kept; ln kept out.h5.partial; ln kept new.h5.r.match.partial.new");
    expect_outcome(slabcorr(MATCH " -o out.h5"), 0, "");
    expect_outcome(slabcorr(MATCH " -o new.h5:/r"), 0, "");
    assert_string_equal(read_file("kept", NULL), "precious\n");
    expect_no_leftovers();
}

static void a_link_is_followed_even_to_a_file_yet_to_be(void **state)
{
    (void)state;
    prepare();
    shell("mkdir sub; ln -s a.h5 sub/step; ln -s sub/step a.h5; ln -s sub/b.h5 b.h5");
    expect_outcome(slabcorr(MATCH " -o a.h5"), 0, "");
    expect_outcome(slabcorr(MATCH " -o b.h5:/r"), 0, "");
    expect_result("sub/a.h5", "");
    expect_result("sub/b.h5", "/r");
}

static void a_place_that_cannot_be_written_is_refused(void **state)
{
    (void)state;
    prepare();
    expect_outcome(slabcorr(MATCH " -o in.h5/out.h5"), 2, "in.h5/out.h5");
    expect_outcome(slabcorr(MATCH " -o missing/out.h5"), 2, "folder missing");
    expect_outcome(slabcorr(MATCH " -o . --overwrite"), 2, "a folder");
    shell("cp whole.h5 out.h5");
    expect_outcome(shell("ulimit -f 16; slabcorr " MATCH " --devices cpu -o out.h5 --overwrite"), 2,
                   "ulimit -f");
    expect_outcome(shell("cmp whole.h5 out.h5"), 0, "");
    expect_no_leftovers();
}

static void a_second_run_on_the_same_output_is_refused(void **state)
{
    (void)state;
    prepare();
    pid_t first = background_hold("out.h5.partial", MATCH " -o out.h5");
    shell("ln -s out.h5 link.h5");
    expect_outcome(slabcorr(MATCH " -o out.h5 --overwrite"), 2, "another run is writing");
    expect_outcome(slabcorr(MATCH " -o link.h5 --resume"), 2, "another run is writing");
    expect_outcome(background_let_go(first), 0, "");
    expect_result("out.h5", "");
}

static void a_file_that_appears_during_the_run_is_kept(void **state)
{
    (void)state;
    prepare();
    pid_t run = background_hold("out.h5.partial", MATCH " -o out.h5");
    write_text_file("out.h5", "precious");
    expect_outcome(background_let_go(run), 1, "appeared during the run");
    expect_outcome(slabcorr(MATCH " -o out.h5 --resume"), 2, "has appeared");
    assert_string_equal(read_file("out.h5", NULL), "precious");
    expect_outcome(slabcorr(MATCH " -o out.h5 --resume --overwrite"), 0, "");
    expect_result("out.h5", "");
}

static void a_group_goes_into_a_new_file_another_or_the_input(void **state)
{
    (void)state;
    struct test_dataset images = prepare();
    static const char *const files[] = {"new.h5", "original.h5", "in.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        expect_outcome(slabcorr(MATCH " --peaks 1 -o %s:/a/b", files[i]), 0, "");
        expect_outcome(slabcorr(MATCH " -o %s:/a/b", files[i]), 2, "exists");
        expect_outcome(slabcorr(MATCH " -o %s:/a//b/ --overwrite", files[i]), 0, "");
        expect_outcome(slabcorr(MATCH " -o %s:/a/b --resume", files[i]), 0, "");
        expect_result(files[i], "/a/b");
    }
#ifdef HAVE_MPI
    expect_outcome(shell(MPIRUN " -n 2 \"$SLABCORR\" " MATCH " --devices cpu -o in.h5:/c"), 0, "");
    expect_result("in.h5", "/c");
#endif
    expect_values("original.h5", "images", images);
    expect_values("in.h5", "images", images);
    expect_no_leftovers();
}

static void changed_pixels_are_noticed_in_the_file_that_is_written(void **state)
{
    (void)state;
    struct test_dataset images = prepare();
    expect_outcome(slabcorr(MATCH " -o in.h5:/r"), 0, "");
    images.values[images.count - 1]++;
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    H5Ldelete(file, "images", H5P_DEFAULT);
    H5Fclose(file);
    dataset_store("in.h5", "images", images, H5T_NATIVE_UINT8);
    expect_outcome(slabcorr(MATCH " -o in.h5:/r --resume"), 2, "the input's pixels");
}

static void only_a_result_is_replaced_and_a_failed_copy_loses_nothing(void **state)
{
    (void)state;
    struct test_dataset images = prepare();
    pid_t run = background_hold("host.h5.r.match.partial", MATCH " -o host.h5:/r --overwrite");
    dataset_store("host.h5", "/r/match/mine", images, H5T_NATIVE_UINT8);
    expect_outcome(background_let_go(run), 2, "is complete in host.h5.r.match.partial");
    expect_outcome(slabcorr(MATCH " -o host.h5:/r --overwrite"), 2, "slabcorr did not write");
    expect_values("host.h5", "/r/match/mine", images);
    shell("rm host.h5");
    expect_outcome(slabcorr(MATCH " -o host.h5:/r --resume --stats stats.json"), 0, "");
    expect_near(json_number(read_file("stats.json", NULL), "items", 0), 0, 0);
    expect_result("host.h5", "/r");
    expect_no_leftovers();
}

/* Steps through a run's system calls, and keeps each state of in.h5 as state-N.h5. */
static int keep_every_state(const char *arguments)
{
    const char *script = test_text("ASAN_OPTIONS=detect_leaks=0 exec \"${SLABCORR:-slabcorr}\" %s "
                                   "--devices cpu --threads 1 -q",
                                   arguments);
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(EXIT_FAILURE);
    }
    int count = 0, status = 0;
    size_t last_size = 0;
    const char *last = "";
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        size_t size = 0;
        const char *bytes = read_file("in.h5", &size);
        if (size != last_size || memcmp(bytes, last, size) != 0)
            write_file(test_text("state-%d.h5", count++), bytes, size);
        last = bytes;
        last_size = size;
        ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    }
    if (count == 0)
        skip();
    assert_int_equal(status, 0);
    return count;
}

static void a_kill_at_any_point_of_the_copy_leaves_the_input_usable(void **state)
{
    (void)state;
    struct test_dataset images = prepare();
    for (int round = 0; round < 2; round++) {
        int count = keep_every_state(MATCH " -o in.h5:/r --overwrite");
        assert_true(count > 2);
        for (int i = 0; i < count; i++) {
            const char *file = test_text("state-%d.h5", i);
            expect_values(file, "images", images);
            hid_t id = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
            htri_t has_result = H5Lexists(id, "r", H5P_DEFAULT);
            H5Fclose(id);
            if (has_result || round > 0)
                expect_result(file, "/r");
            expect_outcome(slabcorr(MATCH " -o %s:/r --overwrite", file), 0, "");
        }
    }
}

static void runs_into_one_file_do_not_meet(void **state)
{
    (void)state;
    prepare();
    pid_t run = background_hold("host.h5.a.b.match.partial", MATCH " -o host.h5:/a/b");
    expect_outcome(slabcorr(MATCH " -o host.h5:/a.b"), 0, "");
    expect_outcome(background_let_go(run), 0, "");

    /* Each waits at a pipe of its own, so that all end together. */
    shell("export HDF5_USE_FILE_LOCKING=FALSE; all='0 1 2 3 4 5 6 7'\n"
          "for i in $all; do mkfifo gate$i\n"
          "  slabcorr " MATCH " --devices cpu --threads 1 -o host.h5:/$i --trace gate$i & done\n"
          "for i in $all; do n=0; until [ -s host.h5.$i.match.partial ] || [ $n = 6000 ]; do\n"
          "  sleep 0.01; n=$((n + 1)); done; done\n"
          "for i in $all; do timeout 60 cat gate$i & done; wait");
    for (int i = 0; i < 8; i++)
        expect_result("host.h5", test_text("/%d", i));
    expect_result("host.h5", "/a/b");
    expect_result("host.h5", "/a.b");
    expect_no_leftovers();
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_input_is_never_overwritten),
    cmocka_unit_test(a_group_that_holds_an_input_is_not_replaced),
    cmocka_unit_test(leftovers_are_not_written_through),
    cmocka_unit_test(a_link_is_followed_even_to_a_file_yet_to_be),
    cmocka_unit_test(a_place_that_cannot_be_written_is_refused),
    cmocka_unit_test(a_second_run_on_the_same_output_is_refused),
    cmocka_unit_test(a_file_that_appears_during_the_run_is_kept),
    cmocka_unit_test(a_group_goes_into_a_new_file_another_or_the_input),
    cmocka_unit_test(changed_pixels_are_noticed_in_the_file_that_is_written),
    cmocka_unit_test(only_a_result_is_replaced_and_a_failed_copy_loses_nothing),
    cmocka_unit_test(a_kill_at_any_point_of_the_copy_leaves_the_input_usable),
    cmocka_unit_test(runs_into_one_file_do_not_meet),
};
SUITE(output, tests, false);
