#include "background/background.h"
#include "base/simd.h"

enum { TASK_PIXELS = 1 << 14 };

struct background_state {
    const struct background_problem *problem;
    const struct kernel_site *site;
};

struct background_work {
    const struct background_problem *problem;
    const struct background_arguments *call;
};

SHARED_INLINE void add_run(struct background_problem problem, enum pixel_type type,
                           const struct background_arguments *call, size_t first)
{
    size_t end = size_min(first + TASK_PIXELS, shape_volume(problem.levels.frame.shape));
    for (size_t pixel = first; pixel < end; pixel++)
        background_add(&problem, type, call, pixel);
}

static struct error *add_pixels(void *context, size_t task, int thread)
{
    (void)thread;
    const struct background_work *work = context;
    WITH_WORKING_TYPE(work->problem->levels.frame.type, type,
                      add_run(*work->problem, type, work->call, task * TASK_PIXELS));
    return NULL;
}

static struct error *open_background(void *opaque, const void *problem,
                                     const struct kernel_site *site)
{
    *(struct background_state *)opaque = (struct background_state){problem, site};
    return NULL;
}

static struct error *run_background(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct background_state *state = opaque;
    return thread_pool_run(
        state->site->pool, add_pixels, &(struct background_work){state->problem, arguments},
        size_divide_up(shape_volume(state->problem->levels.frame.shape), TASK_PIXELS));
}

const struct kernel background_cpu = {sizeof(struct background_state), open_background,
                                      run_background};
