#include "base/crew.h"

#include <omp.h>

void crew_init(struct crew *crew, int size)
{
    *crew = (struct crew){.size = size, .computing = size};
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->work_posted, NULL);
    pthread_cond_init(&crew->job_finished, NULL);
}

void crew_destroy(struct crew *crew)
{
    pthread_cond_destroy(&crew->job_finished);
    pthread_cond_destroy(&crew->work_posted);
    pthread_mutex_destroy(&crew->lock);
}

static _Thread_local int home = -1;

void crew_set_home(int node)
{
    home = node;
}

int crew_thread(void)
{
    return omp_get_thread_num();
}

/* A job is in the queue exactly while it has tasks that nobody has taken. */
static void unqueue(struct crew *crew, struct crew_job *job)
{
    struct crew_job **link = &crew->oldest;
    while (*link && *link != job)
        link = &(*link)->later;
    if (*link)
        *link = job->later;
    job->next = job->count;
}

/* Called, and returns, with the lock held. */
static void run_next_task(struct crew *crew, struct crew_job *job)
{
    size_t index = job->next++;
    if (job->next == job->count)
        unqueue(crew, job);
    job->running++;
    pthread_mutex_unlock(&crew->lock);

    struct error *error = job->task(job->context, index, crew_thread());

    pthread_mutex_lock(&crew->lock);
    if (error) {
        job->error = error_first(job->error, error);
        unqueue(crew, job);
    }
    if (--job->running == 0 && job->next == job->count)
        pthread_cond_broadcast(&crew->job_finished);
}

static void enqueue(struct crew *crew, struct crew_job *job)
{
    size_t count = job->count;
    if (count == 0)
        return;
    pthread_mutex_lock(&crew->lock);
    struct crew_job **link = &crew->oldest;
    while (*link && (*link)->urgent >= job->urgent)
        link = &(*link)->later;
    job->later = *link;
    *link = job;
    pthread_mutex_unlock(&crew->lock);
    if (count == 1)
        pthread_cond_signal(&crew->work_posted);
    else
        pthread_cond_broadcast(&crew->work_posted);
}

void crew_post(struct crew *crew, struct crew_job *job, crew_task *task, void *context,
               size_t count)
{
    *job = (struct crew_job){task, context, count, .urgent = true, .home = home};
    enqueue(crew, job);
}

void crew_join(struct crew *crew, struct crew_job *job)
{
    pthread_mutex_lock(&crew->lock);
    while (job->next < job->count)
        run_next_task(crew, job);
    while (job->running > 0)
        pthread_cond_wait(&crew->job_finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

struct error *crew_wait(struct crew *crew, struct crew_job *job)
{
    crew_join(crew, job);
    struct error *error = job->error;
    job->error = NULL;
    return error;
}

struct error *crew_run(struct crew *crew, crew_task *task, void *context, size_t count)
{
    struct crew_job job = {task, context, count, .home = home};
    enqueue(crew, &job);
    return crew_wait(crew, &job);
}

void crew_set_leaders(struct crew *crew, int count)
{
    pthread_mutex_lock(&crew->lock);
    crew->leaders = count;
    pthread_mutex_unlock(&crew->lock);
}

void crew_leave(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    if (--crew->leaders == 0)
        pthread_cond_broadcast(&crew->work_posted);
    pthread_mutex_unlock(&crew->lock);
}

static struct crew_job *choose_job(const struct crew *crew)
{
    for (struct crew_job *job = crew->oldest; job && job->urgent; job = job->later)
        if (job->home == home)
            return job;
    bool may_take = crew->oldest && (crew->oldest->urgent || crew_thread() < crew->computing);
    return may_take ? crew->oldest : NULL;
}

void crew_serve(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    while (crew->leaders > 0) {
        struct crew_job *job = choose_job(crew);
        if (job)
            run_next_task(crew, job);
        else
            pthread_cond_wait(&crew->work_posted, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
}
