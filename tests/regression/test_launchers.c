/* Processes under mpirun and srun that are not the ranks of one job. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/control_group.h"
#include "base/file.h"
#include "config.h"
#include "support/command.h"
#include "support/datasets.h"

#define MATCH "\"$SLABCORR\" match --devices cpu --overwrite -q"

static void store_inputs(void)
{
    struct random random = test_random(1);
    dataset_store("0.h5", "images", dataset_random(&random, "6x30x41", 100), H5T_NATIVE_UINT8);
    dataset_store("1.h5", "images", dataset_random(&random, "6x30x41", 100), H5T_NATIVE_UINT8);
}

static void ranks_with_different_jobs_are_refused(void **state)
{
    (void)state;
#ifndef HAVE_MPI
    skip();
#endif
    store_inputs();
    static const char *const others[][2] = {
        {"1.h5 --template gauss:2 -o out.h5", "rank 1: --input is "},
        {"0.h5 --template gauss:3 -o out.h5", "rank 1: --template is gauss:3"},
        {"0.h5 --template gauss:2 -o two.h5", "rank 1: the result is "}};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        expect_outcome(shell(MPIRUN " -n 1 " MATCH
                                    " 0.h5 --template gauss:2 -o out.h5 : -n 1 " MATCH " %s",
                             others[i][0]),
                       STATUS_REFUSED, others[i][1]);
        assert_false(file_exists("out.h5"));
    }
}

static void each_task_can_have_an_input_of_its_own(void **state)
{
    (void)state;
    store_inputs();
    succeeded(shell("SLURM_STEP_NUM_TASKS=4 SLABCORR_MPI=0 " MATCH
                    " 1.h5 --template gauss:2 -o task.h5"));
    succeeded(shell(MATCH " 1.h5 --template gauss:2 -o out.h5"));
    expect_same_results("task.h5", "out.h5", "/match");
}

/* In a session of its own, with a terminal or without. */
static int run_in_slurm_step(bool has_terminal)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY), status = -1;
    if (terminal < 0 || unlockpt(terminal) != 0)
        skip();
    const char *line =
        test_text("exec %s; SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 SLURM_TASK_PID=$$ "
                  "ASAN_OPTIONS=detect_leaks=0 " MATCH " 0.h5 --template gauss:2 2>said; exit",
                  has_terminal ? test_text("<>%s", ptsname(terminal)) : "");
    pid_t child = fork();
    if (child == 0) {
        setsid();
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    waitpid(child, &status, 0);
    close(terminal);
    return status;
}

static void a_shell_under_srun_is_no_rank(void **state)
{
    (void)state;
    store_inputs();
    assert_int_equal(run_in_slurm_step(true), 0);
    assert_int_not_equal(run_in_slurm_step(false), 0);
    expect_part(read_file("said", NULL), " 4 ranks");
}

static void a_rank_that_is_bound_to_one_core_warns(void **state)
{
    (void)state;
    store_inputs();
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2 || control_group_processors() < 2)
        skip();
    const char *bound =
        test_text("taskset -c %d " MATCH " 0.h5 --template gauss:2", sched_getcpu());
    expect_outcome(shell("OMPI_COMM_WORLD_SIZE=1 %s", bound), 0, "--bind-to none");
    assert_string_equal(succeeded(shell("%s", bound)).err, "");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(ranks_with_different_jobs_are_refused),
    cmocka_unit_test(each_task_can_have_an_input_of_its_own),
    cmocka_unit_test(a_shell_under_srun_is_no_rank),
    cmocka_unit_test(a_rank_that_is_bound_to_one_core_warns),
};
SUITE(launchers, tests, false);
