#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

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

struct prepared {
    atomic_int preparations, runs;
};

static void prepare_slowly(void *context)
{
    for (int i = 0; i < TASKS; i++)
        sched_yield();
    ((struct prepared *)context)->preparations++;
}

static struct error *run_prepared(void *context, size_t index, int thread)
{
    (void)thread;
    struct prepared *own = context;
    own->runs++;
    return own->preparations == 1 ? NULL : error_failed("task %zu was not prepared once", index);
}

static void no_task_starts_before_its_job_is_prepared(void **state)
{
    (void)state;
    struct thread_pool pool;
    thread_pool_init(&pool, THREADS);
    for (int round = 0; round < ROUNDS; round++) {
        struct prepared own = {0};
        struct thread_pool_job job;
        thread_pool_post_prepared(&pool, &job, prepare_slowly, run_prepared, &own, TASKS);
        assert_false(thread_pool_is_over(&pool, &job));
#pragma omp parallel num_threads(THREADS) default(none) shared(pool, job)
        thread_pool_join(&pool, &job);
        assert_true(thread_pool_is_over(&pool, &job));
        expect_success(job.error);
        assert_int_equal(own.runs, TASKS);
    }
    thread_pool_destroy(&pool);
}

struct turns {
    struct thread_pool *pool;
    char taken[8];
};

struct turn {
    struct turns *turns;
    char letter;
};

static void note_preparation(void *context)
{
    char *taken = ((struct turn *)context)->turns->taken;
    taken[strlen(taken)] = 'P';
}

static struct error *note_turn(void *context, size_t index, int thread)
{
    (void)index, (void)thread;
    const struct turn *own = context;
    own->turns->taken[strlen(own->turns->taken)] = own->letter;
    thread_pool_leave(own->turns->pool);
    return NULL;
}

static void preparations_and_first_jobs_go_ahead_of_the_rest(void **state)
{
    (void)state;
    struct thread_pool pool;
    thread_pool_init(&pool, 1);
    struct turns turns = {&pool};
    struct turn own[] = {{&turns, 'a'}, {&turns, 'b'}, {&turns, 'c'}};
    struct thread_pool_job jobs[ARRAY_LENGTH(own)];
    thread_pool_post(&pool, &jobs[0], note_turn, &own[0], 2);
    thread_pool_post_prepared(&pool, &jobs[1], note_preparation, note_turn, &own[1], 1);
    thread_pool_post_first(&pool, &jobs[2], note_turn, &own[2], 1);
    thread_pool_set_leaders(&pool, 4);
    thread_pool_serve(&pool);
    assert_string_equal(turns.taken, "Pcaab");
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

static void helping_takes_one_task_and_never_waits(void **state)
{
    (void)state;
    struct thread_pool pool;
    thread_pool_init(&pool, 1);
    struct counts counts = {.first_failure = TASKS};
    struct thread_pool_job job;
    thread_pool_post(&pool, &job, count_run, &counts, 2);
    for (int turn = 0; turn < 3; turn++) {
        thread_pool_help(&pool, &job);
        assert_int_equal(counts.runs[0], 1);
        assert_int_equal(counts.runs[1], turn > 0);
        assert_int_equal(thread_pool_is_over(&pool, &job), turn > 0);
    }
    thread_pool_destroy(&pool);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_task_has_run_once_when_its_leader_goes_on),
    cmocka_unit_test(a_failure_drops_the_rest_of_its_job_alone),
    cmocka_unit_test(no_task_starts_before_its_job_is_prepared),
    cmocka_unit_test(preparations_and_first_jobs_go_ahead_of_the_rest),
    cmocka_unit_test(joining_leaves_the_error_for_the_one_who_waits),
    cmocka_unit_test(helping_takes_one_task_and_never_waits),
};
SUITE(thread_pool, tests, false);
