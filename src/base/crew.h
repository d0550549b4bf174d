/* Shares loops among the threads of the one OpenMP team. A thread with nothing of its own to do
 * serves the crew: it reads and decodes for the GPUs, or takes tiles for the CPU. OpenMP's own
 * tasks would do, but they cannot be waited for one loop at a time while others go on. */
#ifndef SLABCORR_BASE_CREW_H
#define SLABCORR_BASE_CREW_H

#include <pthread.h>

#include "base/error.h"

BEGIN_C_DECLARATIONS

/* `thread` is below the crew's size. A task starts no job, so scratch can be kept by thread. */
typedef struct error *crew_task(void *context, size_t index, int thread);

struct crew_job {
    crew_task *task;
    void *context;
    size_t count;

    bool urgent;
    int home;
    size_t next;
    size_t running;
    struct error *error;
    struct crew_job *later;
};

struct crew {
    int size;
    int computing; /* only threads below this number serve crew_run; all of them at first */
    pthread_mutex_t lock;
    pthread_cond_t work_posted;
    pthread_cond_t job_finished;
    struct crew_job *oldest;
    int leaders;
};

void crew_init(struct crew *crew, int size);
void crew_destroy(struct crew *crew);

/* The calling thread's number in the team. */
int crew_thread(void);

/* The calling thread's NUMA node, or -1. A server prefers the jobs that its own node posted. */
void crew_set_home(int node);

/* Starts a job, which must stay in place until crew_wait returns. It goes ahead of those of
 * crew_run, so that reading for a GPU never queues behind the CPU's own computing. */
void crew_post(struct crew *crew, struct crew_job *job, crew_task *task, void *context,
               size_t count);

/* Helps with the job until it is over. After a task fails, the rest are dropped. */
struct error *crew_wait(struct crew *crew, struct crew_job *job);

/* As crew_wait, for any number of threads at once: the error stays in the job. */
void crew_join(struct crew *crew, struct crew_job *job);

struct error *crew_run(struct crew *crew, crew_task *task, void *context, size_t count);

/* Leaders are the threads that may post jobs. crew_serve returns when the last has left. */
void crew_set_leaders(struct crew *crew, int count);
void crew_leave(struct crew *crew);
void crew_serve(struct crew *crew);

END_C_DECLARATIONS

#endif
