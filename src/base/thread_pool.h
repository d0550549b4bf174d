/* Shares loops among the threads of the one OpenMP team. A thread with nothing of its own to do
 * serves the pool: it reads and decodes for the GPUs, or takes tiles for the CPU. OpenMP's own
 * tasks would do, but they cannot be waited for one loop at a time while others go on. */
#ifndef SLABCORR_BASE_THREAD_POOL_H
#define SLABCORR_BASE_THREAD_POOL_H

#include <pthread.h>

#include "base/error.h"

BEGIN_C_DECLARATIONS

/* `thread` is below the pool's size. A task starts no job, so scratch can be kept by thread. */
typedef struct error *thread_pool_task(void *context, size_t index, int thread);

/* Servers take the highest first, so that reading for a GPU never queues behind the CPU's own
 * computing. */
enum job_priority { PRIORITY_COMPUTING, PRIORITY_READING, PRIORITY_FIRST };

struct thread_pool_job {
    thread_pool_task *task;
    void *context;
    size_t count;

    enum job_priority priority;
    void (*prepare)(void *context); /* NULL once it is over */
    int home;
    size_t next;
    size_t running;
    struct error *error;
    struct thread_pool_job *later;
};

struct thread_pool {
    int size;
    int computing; /* only threads below this number serve thread_pool_run; all of them at first */
    pthread_mutex_t lock;
    pthread_cond_t work_posted;
    pthread_cond_t job_finished;
    struct thread_pool_job *oldest;
    int leaders;
};

void thread_pool_init(struct thread_pool *pool, int size);
void thread_pool_destroy(struct thread_pool *pool);

/* The calling thread's number in the team. */
int thread_pool_thread(void);

/* The calling thread's NUMA node, or -1. A server prefers the jobs that its own node posted. */
void thread_pool_set_home(int node);

/* Starts a job, which must stay in place until thread_pool_wait returns. */
void thread_pool_post(struct thread_pool *pool, struct thread_pool_job *job, thread_pool_task *task,
                      void *context, size_t count);

/* The same, ahead of all that was posted so. */
void thread_pool_post_first(struct thread_pool *pool, struct thread_pool_job *job,
                            thread_pool_task *task, void *context, size_t count);

/* One thread calls `prepare`, unless that is NULL, before any task starts. It does so ahead of
 * earlier jobs, so that nobody waits for it when this one's turn comes. */
void thread_pool_post_prepared(struct thread_pool *pool, struct thread_pool_job *job,
                               void (*prepare)(void *context), thread_pool_task *task,
                               void *context, size_t count);

/* Whether thread_pool_wait would return at once. */
bool thread_pool_is_over(struct thread_pool *pool, const struct thread_pool_job *job);

/* Takes one of the job's tasks. If none is free, it lets a few microseconds pass. */
void thread_pool_help(struct thread_pool *pool, struct thread_pool_job *job);

/* Helps with the job until it is over. After a task fails, the rest are dropped. */
struct error *thread_pool_wait(struct thread_pool *pool, struct thread_pool_job *job);

/* As thread_pool_wait, for any number of threads at once: the error stays in the job. */
void thread_pool_join(struct thread_pool *pool, struct thread_pool_job *job);

struct error *thread_pool_run(struct thread_pool *pool, thread_pool_task *task, void *context,
                              size_t count);

/* The same before the team is there, on a team and a pool of its own. */
struct error *thread_pool_run_once(int threads, thread_pool_task *task, void *context,
                                   size_t count);

/* Leaders are the threads that may post jobs. thread_pool_serve returns when the last has left. */
void thread_pool_set_leaders(struct thread_pool *pool, int count);
void thread_pool_leave(struct thread_pool *pool);
void thread_pool_serve(struct thread_pool *pool);

END_C_DECLARATIONS

#endif
