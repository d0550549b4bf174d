#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/thread_pool.h"
#include "support/testing.h"

enum { THREADS = 4, LEADERS = 2, TASKS = 200, ROUNDS = 20 };

struct counts {
    atomic_int runs[TASKS];
    size_t first_failure; /* TASKS for none */
};

static struct error *count_run(void *context, size_t index, int thread)
{
    struct counts *counts = context;
    if (thread != omp_get_thread_num())
        return error_failed("task %zu was told another thread's number", index);
    /* Gives a waiter that returns too soon the time to do so. */
    sched_yield();
    counts->runs[index]++;
    return index >= counts->first_failure ? error_failed("task %zu", index) : NULL;
}

static struct error *lead(struct thread_pool *pool)
{
    struct counts counts = {.first_failure = TASKS};
    struct error *error = NULL;
    for (int round = 1; !error && round <= ROUNDS; round++) {
        error = thread_pool_run(pool, count_run, &counts, TASKS);
        for (size_t i = 0; !error && i < TASKS; i++)
            if (counts.runs[i] != round)
                error = error_failed("round %d: task %zu has %d runs", round, i, counts.runs[i]);
    }
    return error;
}

static void every_task_has_run_once_when_its_leader_goes_on(void **state)
{
    (void)state;
    struct thread_pool pool;
    thread_pool_init(&pool, THREADS);
    thread_pool_set_leaders(&pool, LEADERS);
    struct error *errors[LEADERS] = {NULL};
#pragma omp parallel num_threads(THREADS) default(none) shared(pool, errors)
    {
        /* OpenMP may grant fewer threads than there are leaders. */
        for (int leader = thread_pool_thread(); leader < LEADERS; leader += omp_get_num_threads()) {
            errors[leader] = lead(&pool);
            thread_pool_leave(&pool);
        }
        thread_pool_serve(&pool);
    }
    thread_pool_destroy(&pool);
    for (int leader = 0; leader < LEADERS; leader++)
        expect_success(errors[leader]);
}

static void a_failure_drops_the_rest_of_its_job_alone(void **state)
{
    (void)state;
    struct thread_pool pool;
    thread_pool_init(&pool, 1);
    struct counts good = {.first_failure = TASKS}, bad = {.first_failure = 3};
    struct thread_pool_job earlier;
    thread_pool_post(&pool, &earlier, count_run, &good, TASKS);
    expect_failure(thread_pool_run(&pool, count_run, &bad, TASKS), "task 3");
    assert_int_equal(bad.runs[4], 0);
    assert_int_equal(good.runs[0], 0);
    expect_success(thread_pool_wait(&pool, &earlier));
    assert_int_equal(good.runs[TASKS - 1], 1);
    assert_null(pool.oldest);
    thread_pool_destroy(&pool);
}

static void joining_leaves_the_error_for_the_one_who_waits(void **state)
{
    (void)state;
    struct thread_pool pool;
    thread_pool_init(&pool, 1);
    struct counts counts = {.first_failure = 0};
    expect_success(thread_pool_run(&pool, count_run, &counts, 0));
    struct thread_pool_job job;
    thread_pool_post(&pool, &job, count_run, &counts, TASKS);
    thread_pool_join(&pool, &job);
    expect_failure(thread_pool_wait(&pool, &job), "task 0");
    expect_success(thread_pool_wait(&pool, &job));
    assert_int_equal(counts.runs[0], 1);
    thread_pool_destroy(&pool);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_task_has_run_once_when_its_leader_goes_on),
    cmocka_unit_test(a_failure_drops_the_rest_of_its_job_alone),
    cmocka_unit_test(joining_leaves_the_error_for_the_one_who_waits),
};
SUITE(thread_pool, tests, false);
