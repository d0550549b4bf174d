#include "backdrop/backdrop.h"
#include "base/simd.h"

enum { TASK_PIXELS = 1 << 14 };

struct backdrop_state {
    const struct backdrop_problem *problem;
    const struct kernel_site *site;
};

struct backdrop_work {
    const struct backdrop_problem *problem;
    const struct kernel_call *call;
};

SHARED_INLINE void add_run(struct backdrop_problem problem, enum pixel_type type,
                           const struct kernel_call *call, size_t first)
{
    size_t end = size_min(first + TASK_PIXELS, shape_volume(problem.levels.frame.shape));
    for (size_t pixel = first; pixel < end; pixel++)
        backdrop_add(&problem, type, call->input, call->count, pixel, call->outputs[0]);
}

static struct error *add_pixels(void *context, size_t task, int thread)
{
    (void)thread;
    const struct backdrop_work *work = context;
    WITH_WORKING_TYPE(work->problem->levels.frame.type, type,
                      add_run(*work->problem, type, work->call, task * TASK_PIXELS));
    return NULL;
}

static struct error *open_backdrop(void *opaque, const void *problem,
                                   const struct kernel_site *site)
{
    *(struct backdrop_state *)opaque = (struct backdrop_state){problem, site};
    return NULL;
}

static struct error *run_backdrop(void *opaque, const struct kernel_call *call)
{
    const struct backdrop_state *state = opaque;
    return crew_run(state->site->crew, add_pixels, &(struct backdrop_work){state->problem, call},
                    size_divide_up(shape_volume(state->problem->levels.frame.shape), TASK_PIXELS));
}

const struct kernel backdrop_cpu = {sizeof(struct backdrop_state), open_backdrop, run_backdrop};
