/* The fake's kernels are the CPU's, run when their stream gets to them. */
#include <stdlib.h>

#include "fake.h"

#define EACH_STAGE(DO)                                                                             \
    DO(STAGE_CONDITION, condition)                                                                 \
    DO(STAGE_SCORE, score)                                                                         \
    DO(STAGE_PHASE, phase)                                                                         \
    DO(STAGE_PEAKS, peaks)                                                                         \
    DO(STAGE_CLEAN, clean)                                                                         \
    DO(STAGE_COARSE, coarse)                                                                       \
    DO(STAGE_REFINE, refine)                                                                       \
    DO(STAGE_SUBSHIFT, subshift)                                                                   \
    DO(STAGE_MOVE, move)                                                                           \
    DO(STAGE_BACKGROUND, background)                                                               \
    DO(STAGE_DEFORM, deform)                                                                       \
    DO(STAGE_CORRELATE, correlate)                                                                 \
    DO(STAGE_FIELD, field)                                                                         \
    DO(STAGE_SUBSETS, subsets)                                                                     \
    DO(STAGE_QUANTISE, quantise)                                                                   \
    DO(STAGE_COUNT_PAIRS, count)                                                                   \
    DO(STAGE_TEXTURE, texture)                                                                     \
    DO(STAGE_DECODE, decode)

struct deferred {
    enum stage stage;
    struct thread_pool alone;
    struct kernel_site site;
    void *inner;
};

static struct error *open_deferred(struct deferred *state, enum stage stage, const void *problem,
                                   const struct kernel_site *site)
{
    /* Only the GPU's own thread takes the tasks, but scratch goes by its number. */
    thread_pool_init(&state->alone, thread_pool_thread() + 1);
    state->stage = stage;
    state->site = *site;
    state->site.pool = &state->alone;
    state->inner = calloc(1, cpu_kernels[stage]->state_bytes);
    return state->inner ? cpu_kernels[stage]->open(state->inner, problem, &state->site)
                        : error_out_of_memory();
}

static struct error *run_deferred(void *opaque, const struct kernel_call *call)
{
    const struct deferred *state = opaque;
    cudaError_t status =
        fake_launch(state->site.streams[call->stream], cpu_kernels[state->stage], state->inner,
                    call, state->stage == STAGE_SCORE ? call->count : 0);
    return status == cudaSuccess ? NULL : error_failed("launching: %s", cudaGetErrorString(status));
}

static void close_deferred(void *opaque)
{
    struct deferred *state = opaque;
    if (state->inner && cpu_kernels[state->stage]->close)
        cpu_kernels[state->stage]->close(state->inner);
    free(state->inner);
    thread_pool_destroy(&state->alone);
}

#define DEFERRED_OPEN(stage, name)                                                                 \
    static struct error *open_##name(void *state, const void *problem,                             \
                                     const struct kernel_site *site)                               \
    {                                                                                              \
        return open_deferred(state, stage, problem, site);                                         \
    }
EACH_STAGE(DEFERRED_OPEN)

#define DEFERRED_ROW(stage, name)                                                                  \
    [stage] = &(const struct kernel){sizeof(struct deferred), open_##name, run_deferred,           \
                                     close_deferred},
const struct kernel *const cuda_kernels[STAGE_COUNT] = {EACH_STAGE(DEFERRED_ROW)};
