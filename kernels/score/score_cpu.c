#include "score/score_cpu.h"

#include "score/wide.h"

static const struct f32_sides cpu_f32_sides = {32, 512};

/* Enough to make the pool's lock a small part of a task. */
enum { TASK_PIXELS = 1 << 16 };

struct score_state {
    struct score_tiling tiling;
    struct f32_cpu f32;
    struct f64_cpu f64;
    struct wide_path wide;
    const struct kernel_site *site;
    size_t tiles_per_task;
    size_t tasks_per_frame;
};

struct score_work {
    const struct score_state *state;
    const struct score_arguments *call;
    const uint8_t *redo; /* after the wide path */
};

static struct error *score_task(void *context, size_t index, int thread)
{
    const struct score_work *work = context;
    const struct score_state *state = work->state;
    const struct score_tiling *tiling = &state->tiling;
    size_t frame = index / state->tasks_per_frame;
    float *map = work->call->maps + frame * shape_volume(tiling->map);
    struct tile_task task = {tiling, work->call->frames, frame, map, thread};

    size_t begin = index % state->tasks_per_frame * state->tiles_per_task;
    size_t end = size_min(begin + state->tiles_per_task, shape_volume(tiling->tiles));
    for (size_t tile = begin; tile < end; tile += 2) {
        int count = (int)size_min(2, end - tile);
        bool trusted[2] = {false, false};
        if (tiling->f32_spectrum)
            f32_cpu_score(&state->f32, &task, tile, count, trusted);
        for (int i = 0; i < count; i++)
            if (work->redo ? work->redo[frame * shape_volume(tiling->tiles) + tile + (size_t)i]
                           : !trusted[i])
                f64_cpu_score(&state->f64, &task, tile + (size_t)i);
    }
    return NULL;
}

static struct error *open_score(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct score_state *state = opaque;
    const struct score_tiling *tiling = &state->tiling;
    state->site = site;
    struct error *error = score_tiling_create(&state->tiling, problem, cpu_f32_sides, site);
    if (error)
        return error;

    state->tiles_per_task = size_divide_up(TASK_PIXELS, shape_volume(tiling->tile));
    if (tiling->f32_spectrum) {
        state->tiles_per_task = size_round_up(state->tiles_per_task, 2);
        error = f32_cpu_open(&state->f32, tiling, site);
    } else if (tiling->unit_pattern) {
        error = wide_open(&state->wide, tiling, site);
    }
    state->tasks_per_frame = size_divide_up(shape_volume(tiling->tiles), state->tiles_per_task);
    return error ? error : f64_cpu_open(&state->f64, tiling, site);
}

static struct error *run_score(void *opaque, size_t stream, const void *arguments)
{
    const struct score_arguments *call = arguments;
    struct score_state *state = opaque;
    struct score_work work = {state, call};
    if (state->tiling.unit_pattern)
        work.redo = wide_score(queue_of(state->site, stream), &state->wide, &state->tiling, call);
    return thread_pool_run(state->site->pool, score_task, &work,
                           call->frame_count * state->tasks_per_frame);
}

static void close_score(void *opaque)
{
    struct score_state *state = opaque;
    f64_cpu_close(&state->f64);
    wide_close(&state->wide);
    f32_cpu_close(&state->f32);
    score_tiling_release(&state->tiling);
}

const struct kernel score_cpu = {sizeof(struct score_state), open_score, run_score, close_score};
