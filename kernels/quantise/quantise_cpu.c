#include <stdlib.h>

#include "base/simd.h"
#include "quantise/quantise.h"

enum { TASK_PIXELS = 1 << 16 };

struct quantise_state {
    const struct quantise_problem *problem;
    const struct kernel_site *site;
    uint16_t *table;
};

struct quantise_work {
    const struct quantise_state *state;
    const struct quantise_arguments *call;
    size_t parts; /* of a plane */
};

SHARED_INLINE void quantise_range(const struct quantise_work *work, enum pixel_type type,
                                  size_t layer, size_t first, size_t end, uint16_t *bins)
{
    const struct quantise_problem problem = *work->state->problem;
    const uint16_t *table = work->state->table;
    const void *frames = work->call->frames;
    size_t frame = layer / (size_t)quantise_planes(&problem);
    int plane = (int)(layer % (size_t)quantise_planes(&problem));
    if (!table || !pixel_is_integer(type)) {
        for (size_t pixel = first; pixel < end; pixel++)
            bins[pixel] = (uint16_t)quantise_pixel(&problem, type, frames, frame, plane, pixel);
    } else if (problem.space == SPACE_RGB && type == PIXEL_U8 && problem.channels.is_interleaved) {
        const uint8_t *colour = (const uint8_t *)frames + channel_index(&problem, frame, 0, first);
        for (size_t pixel = first; pixel < end; pixel++, colour += problem.channels.count)
            bins[pixel] = (uint16_t)int_min(
                table[colour[0]] + table[256 + colour[1]] + table[512 + colour[2]], NO_BIN);
    } else {
        for (size_t pixel = first; pixel < end; pixel++)
            bins[pixel] =
                (uint16_t)quantise_by_table(&problem, type, table, frames, frame, plane, pixel);
    }
}

SIMD_CLONES static struct error *quantise_part(void *context, size_t task, int thread)
{
    (void)thread;
    const struct quantise_work *work = context;
    const struct frame_format *format = &work->state->problem->frame;
    size_t pixels = shape_volume(format->shape), layer = task / work->parts;
    size_t first = task % work->parts * TASK_PIXELS, end = size_min(first + TASK_PIXELS, pixels);
    uint16_t *bins = work->call->planes + layer * pixels;
    WITH_WORKING_TYPE(format->type, type, quantise_range(work, type, layer, first, end, bins));
    const uint8_t *mask = format->mask;
    if (!mask)
        return NULL;
#pragma omp simd
    for (size_t pixel = first; pixel < end; pixel++)
        bins[pixel] = mask[pixel] ? NO_BIN : bins[pixel];
    return NULL;
}

static struct error *open_quantise(void *opaque, const void *problem,
                                   const struct kernel_site *site)
{
    struct quantise_state *state = opaque;
    *state = (struct quantise_state){problem, site};
    size_t bytes = 0;
    return quantise_table(problem, &state->table, &bytes);
}

static struct error *run_quantise(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct quantise_arguments *call = arguments;
    const struct quantise_state *state = opaque;
    struct quantise_work work = {
        state, call, size_divide_up(shape_volume(state->problem->frame.shape), TASK_PIXELS)};
    return thread_pool_run(state->site->pool, quantise_part, &work,
                           call->frame_count * (size_t)quantise_planes(state->problem) *
                               work.parts);
}

static void close_quantise(void *opaque)
{
    free(((struct quantise_state *)opaque)->table);
}

const struct kernel quantise_cpu = {sizeof(struct quantise_state), open_quantise, run_quantise,
                                    close_quantise};
