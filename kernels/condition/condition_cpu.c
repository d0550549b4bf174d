#include "base/simd.h"
#include "condition/condition.h"

enum { TASK_PIXELS = 1 << 16 };

struct condition_state {
    const struct condition_problem *problem;
    struct thread_pool *pool;
};

struct condition_work {
    const struct condition_problem *problem;
    const struct condition_arguments *call;
    size_t tasks_per_frame;
};

SHARED_INLINE void condition_range(struct condition_problem problem, enum pixel_type stored_type,
                                   const struct condition_arguments *call, size_t frame,
                                   size_t begin, const uint8_t *mask)
{
    problem.stored_type = stored_type;
    const void *stored = call->stored;
    void *working = call->working;
    size_t size = shape_volume(call->pixels.shape), end = size_min(begin + TASK_PIXELS, size);
    size_t unbroken = shape_equal(problem.frame, call->pixels.shape)
                          ? size
                          : (size_t)call->pixels.shape.size[AXIS_X];
    while (begin < end) {
        size_t count = size_min(end - begin, unbroken - begin % unbroken);
        size_t index = frame * size + begin,
               place = condition_place(problem.frame, call->pixels, begin);
        for (size_t i = 0; i < count; i++)
            condition_pixel(&problem, mask, stored, index + i, place + i, working);
        begin += count;
    }
}

SHARED_INLINE void mask_range(struct condition_problem problem, enum pixel_type mask_type,
                              const struct condition_arguments *call, size_t frame, size_t begin)
{
    problem.mask_type = mask_type;
    const void *masks = call->masks;
    void *working = call->working;
    size_t size = shape_volume(call->pixels.shape), end = size_min(begin + TASK_PIXELS, size);
    for (size_t index = frame * size + begin; index < frame * size + end; index++)
        condition_mask_pixel(&problem, masks, index, working);
}

SIMD_CLONES static struct error *condition_task(void *context, size_t index, int thread)
{
    (void)thread;
    const struct condition_work *work = context;
    struct condition_problem problem = *work->problem;
    size_t frame = index / work->tasks_per_frame;
    size_t begin = index % work->tasks_per_frame * TASK_PIXELS;
    const uint8_t *mask =
        condition_channel_mask(&problem, condition_frame_number(work->call, frame));
    /* The types that detectors write get loops of their own, which vectorise. */
    if (mask)
        condition_range(problem, problem.stored_type, work->call, frame, begin, mask);
    else if (problem.stored_type == PIXEL_U16)
        condition_range(problem, PIXEL_U16, work->call, frame, begin, NULL);
    else if (problem.stored_type == PIXEL_I16)
        condition_range(problem, PIXEL_I16, work->call, frame, begin, NULL);
    else if (problem.stored_type == PIXEL_U32)
        condition_range(problem, PIXEL_U32, work->call, frame, begin, NULL);
    else if (problem.stored_type == PIXEL_I32)
        condition_range(problem, PIXEL_I32, work->call, frame, begin, NULL);
    else
        condition_range(problem, problem.stored_type, work->call, frame, begin, NULL);
    if (work->call->masks && problem.mask_type == PIXEL_U8)
        mask_range(problem, PIXEL_U8, work->call, frame, begin);
    else if (work->call->masks)
        mask_range(problem, problem.mask_type, work->call, frame, begin);
    return NULL;
}

static struct error *open_condition(void *state, const void *problem,
                                    const struct kernel_site *site)
{
    *(struct condition_state *)state = (struct condition_state){problem, site->pool};
    return NULL;
}

static struct error *run_condition(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct condition_arguments *call = arguments;
    const struct condition_state *state = opaque;
    struct condition_work work = {state->problem, call,
                                  size_divide_up(shape_volume(call->pixels.shape), TASK_PIXELS)};
    return thread_pool_run(state->pool, condition_task, &work,
                           call->frame_count * work.tasks_per_frame);
}

const struct kernel condition_cpu = {sizeof(struct condition_state), open_condition, run_condition,
                                     NULL};
