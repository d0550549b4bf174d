#include "base/thread_pool.h"

#include <omp.h>
#include <sched.h>

#include "base/host.h"

/* A thread that asks again and again must leave the lock to the others. */
#define PAUSE_SECONDS 5e-6

void thread_pool_init(struct thread_pool *pool, int size)
{
    *pool = (struct thread_pool){.size = size, .computing = size};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->job_finished, NULL);
}

void thread_pool_destroy(struct thread_pool *pool)
{
    pthread_cond_destroy(&pool->job_finished);
    pthread_cond_destroy(&pool->work_posted);
    pthread_mutex_destroy(&pool->lock);
}

static _Thread_local int home = -1;

void thread_pool_set_home(int node)
{
    home = node;
}

int thread_pool_thread(void)
{
    return omp_get_thread_num();
}

/* A job is in the queue exactly while it has tasks that nobody has taken. */
static void unqueue(struct thread_pool *pool, struct thread_pool_job *job)
{
    struct thread_pool_job **link = &pool->oldest;
    while (*link && *link != job)
        link = &(*link)->later;
    if (*link)
        *link = job->later;
    job->next = job->count;
}

static bool has_free_task(const struct thread_pool_job *job)
{
    return job->next < job->count && !(job->prepare && job->running);
}

static void prepare_job(struct thread_pool *pool, struct thread_pool_job *job)
{
    job->running++;
    pthread_mutex_unlock(&pool->lock);
    job->prepare(job->context);
    pthread_mutex_lock(&pool->lock);
    job->prepare = NULL;
    job->running--;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_cond_broadcast(&pool->job_finished);
}

/* Called, and returns, with the lock held. */
static void run_next_task(struct thread_pool *pool, struct thread_pool_job *job)
{
    if (job->prepare) {
        prepare_job(pool, job);
        return;
    }
    size_t index = job->next++;
    if (job->next == job->count)
        unqueue(pool, job);
    job->running++;
    pthread_mutex_unlock(&pool->lock);

    struct error *error = job->task(job->context, index, thread_pool_thread());

    pthread_mutex_lock(&pool->lock);
    if (error) {
        job->error = error_first(job->error, error);
        unqueue(pool, job);
    }
    if (--job->running == 0 && job->next == job->count)
        pthread_cond_broadcast(&pool->job_finished);
}

static void enqueue(struct thread_pool *pool, struct thread_pool_job *job)
{
    if (job->count == 0)
        return;
    bool wants_one = job->count == 1 || job->prepare;
    pthread_mutex_lock(&pool->lock);
    struct thread_pool_job **link = &pool->oldest;
    while (*link)
        link = &(*link)->later;
    *link = job;
    pthread_mutex_unlock(&pool->lock);
    if (wants_one)
        pthread_cond_signal(&pool->work_posted);
    else
        pthread_cond_broadcast(&pool->work_posted);
}

void thread_pool_post(struct thread_pool *pool, struct thread_pool_job *job, thread_pool_task *task,
                      void *context, size_t count)
{
    thread_pool_post_prepared(pool, job, NULL, task, context, count);
}

void thread_pool_post_first(struct thread_pool *pool, struct thread_pool_job *job,
                            thread_pool_task *task, void *context, size_t count)
{
    *job = (struct thread_pool_job){task, context, count, PRIORITY_FIRST, .home = home};
    enqueue(pool, job);
}

void thread_pool_post_prepared(struct thread_pool *pool, struct thread_pool_job *job,
                               void (*prepare)(void *context), thread_pool_task *task,
                               void *context, size_t count)
{
    *job = (struct thread_pool_job){task, context, count, PRIORITY_READING, prepare, home};
    enqueue(pool, job);
}

static bool is_over(const struct thread_pool_job *job)
{
    return job->next == job->count && job->running == 0;
}

bool thread_pool_is_over(struct thread_pool *pool, const struct thread_pool_job *job)
{
    pthread_mutex_lock(&pool->lock);
    bool answer = is_over(job);
    pthread_mutex_unlock(&pool->lock);
    return answer;
}

void thread_pool_help(struct thread_pool *pool, struct thread_pool_job *job)
{
    pthread_mutex_lock(&pool->lock);
    bool helps = has_free_task(job);
    if (helps)
        run_next_task(pool, job);
    pthread_mutex_unlock(&pool->lock);
    for (double end = host_seconds() + PAUSE_SECONDS; !helps && host_seconds() < end;)
        sched_yield();
}

void thread_pool_join(struct thread_pool *pool, struct thread_pool_job *job)
{
    pthread_mutex_lock(&pool->lock);
    while (!is_over(job)) {
        if (has_free_task(job))
            run_next_task(pool, job);
        else
            pthread_cond_wait(&pool->job_finished, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

struct error *thread_pool_wait(struct thread_pool *pool, struct thread_pool_job *job)
{
    thread_pool_join(pool, job);
    struct error *error = job->error;
    job->error = NULL;
    return error;
}

struct error *thread_pool_run(struct thread_pool *pool, thread_pool_task *task, void *context,
                              size_t count)
{
    struct thread_pool_job job = {task, context, count, .home = home};
    enqueue(pool, &job);
    return thread_pool_wait(pool, &job);
}

struct error *thread_pool_run_once(int threads, thread_pool_task *task, void *context, size_t count)
{
    struct thread_pool pool;
    struct thread_pool_job job;
    thread_pool_init(&pool, threads);
    thread_pool_post(&pool, &job, task, context, count);
    /* Even within a team of one, a task's own team would start its threads afresh. But without one,
     * a task would get its thread's number in the caller's team. */
    if ((count > 1 && threads > 1) || omp_in_parallel()) {
#pragma omp parallel num_threads(threads) default(none) shared(pool, job)
        thread_pool_join(&pool, &job);
    }
    thread_pool_join(&pool, &job);
    thread_pool_destroy(&pool);
    return job.error;
}

void thread_pool_set_leaders(struct thread_pool *pool, int count)
{
    pthread_mutex_lock(&pool->lock);
    pool->leaders = count;
    pthread_mutex_unlock(&pool->lock);
}

void thread_pool_leave(struct thread_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (--pool->leaders == 0)
        pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
}

/* How much the calling thread should take the job; 0 if it cannot. */
static int claim_of(const struct thread_pool *pool, const struct thread_pool_job *job)
{
    if (job->priority == PRIORITY_COMPUTING)
        return thread_pool_thread() < pool->computing;
    int priority = job->prepare ? PRIORITY_FIRST : job->priority;
    return has_free_task(job) ? 2 * priority + (job->home == home) : 0;
}

static struct thread_pool_job *choose_job(const struct thread_pool *pool)
{
    struct thread_pool_job *chosen = NULL;
    int highest = 0;
    for (struct thread_pool_job *job = pool->oldest; job; job = job->later) {
        int claim = claim_of(pool, job);
        if (claim > highest) {
            chosen = job;
            highest = claim;
        }
    }
    return chosen;
}

void thread_pool_serve(struct thread_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->leaders > 0) {
        struct thread_pool_job *job = choose_job(pool);
        if (job)
            run_next_task(pool, job);
        else
            pthread_cond_wait(&pool->work_posted, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}
