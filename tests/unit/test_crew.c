#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/crew.h"
#include "support/testing.h"

enum { THREADS = 4, LEADERS = 2, TASKS = 200, ROUNDS = 20 };

struct tally {
    atomic_int runs[TASKS];
    size_t first_failure; /* TASKS for none */
};

static struct error *count_run(void *context, size_t index, int thread)
{
    struct tally *tally = context;
    if (thread != omp_get_thread_num())
        return error_failed("task %zu was told another thread's number", index);
    /* Gives a waiter that returns too soon the time to do so. */
    sched_yield();
    tally->runs[index]++;
    return index >= tally->first_failure ? error_failed("task %zu", index) : NULL;
}

static struct error *lead(struct crew *crew)
{
    struct tally tally = {.first_failure = TASKS};
    struct error *error = NULL;
    for (int round = 1; !error && round <= ROUNDS; round++) {
        error = crew_run(crew, count_run, &tally, TASKS);
        for (size_t i = 0; !error && i < TASKS; i++)
            if (tally.runs[i] != round)
                error = error_failed("round %d: task %zu has %d runs", round, i, tally.runs[i]);
    }
    return error;
}

static void every_task_has_run_once_when_its_leader_goes_on(void **state)
{
    (void)state;
    struct crew crew;
    crew_init(&crew, THREADS);
    crew_set_leaders(&crew, LEADERS);
    struct error *errors[LEADERS] = {NULL};
#pragma omp parallel num_threads(THREADS) default(none) shared(crew, errors)
    {
        /* OpenMP may grant fewer threads than there are leaders. */
        for (int leader = crew_thread(); leader < LEADERS; leader += omp_get_num_threads()) {
            errors[leader] = lead(&crew);
            crew_leave(&crew);
        }
        crew_serve(&crew);
    }
    crew_destroy(&crew);
    for (int leader = 0; leader < LEADERS; leader++)
        expect_success(errors[leader]);
}

static void a_failure_drops_the_rest_of_its_job_alone(void **state)
{
    (void)state;
    struct crew crew;
    crew_init(&crew, 1);
    struct tally good = {.first_failure = TASKS}, bad = {.first_failure = 3};
    struct crew_job earlier;
    crew_post(&crew, &earlier, count_run, &good, TASKS);
    expect_failure(crew_run(&crew, count_run, &bad, TASKS), "task 3");
    assert_int_equal(bad.runs[4], 0);
    assert_int_equal(good.runs[0], 0);
    expect_success(crew_wait(&crew, &earlier));
    assert_int_equal(good.runs[TASKS - 1], 1);
    assert_null(crew.oldest);
    crew_destroy(&crew);
}

static void joining_leaves_the_error_for_the_one_who_waits(void **state)
{
    (void)state;
    struct crew crew;
    crew_init(&crew, 1);
    struct tally tally = {.first_failure = 0};
    expect_success(crew_run(&crew, count_run, &tally, 0));
    struct crew_job job;
    crew_post(&crew, &job, count_run, &tally, TASKS);
    crew_join(&crew, &job);
    expect_failure(crew_wait(&crew, &job), "task 0");
    expect_success(crew_wait(&crew, &job));
    assert_int_equal(tally.runs[0], 1);
    crew_destroy(&crew);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_task_has_run_once_when_its_leader_goes_on),
    cmocka_unit_test(a_failure_drops_the_rest_of_its_job_alone),
    cmocka_unit_test(joining_leaves_the_error_for_the_one_who_waits),
};
SUITE(crew, tests, false);
