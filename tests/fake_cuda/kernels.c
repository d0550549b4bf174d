/* The fake's kernels are the CPU's, run when their stream gets to them. */
#include <stdlib.h>
#include <string.h>

#include "amplitude/amplitude.h"
#include "background/background.h"
#include "blank/blank.h"
#include "clean/clean.h"
#include "coarse/coarse.h"
#include "common/backend.h"
#include "condition/condition.h"
#include "correlate/correlate.h"
#include "count/count.h"
#include "decode/decode.h"
#include "deform/deform.h"
#include "equalise/equalise.h"
#include "fake.h"
#include "features/features.h"
#include "field/field.h"
#include "filter/filter.h"
#include "fit/fit.h"
#include "hot/hot.h"
#include "move/move.h"
#include "peaks/peaks.h"
#include "phase/phase.h"
#include "quantise/quantise.h"
#include "refine/refine.h"
#include "resample/resample.h"
#include "score/score.h"
#include "search/search.h"
#include "series/series.h"
#include "subsets/subsets.h"
#include "subshift/subshift.h"
#include "texture/texture.h"
#include "whiten/whiten.h"

static const struct {
    size_t bytes, first_output;
} layouts[STAGE_COUNT] = {
#define STAGE(name, cpu, cuda, problem, arguments, output)                                         \
    [name] = {sizeof(arguments), offsetof(arguments, output)},
#include "stages.def"
};

/* No stage gets to use it. */
const struct backend cuda_backend;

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
    state->site.backend = &cpu_backend;
    state->site.pool = &state->alone;
    state->inner = calloc(1, cpu_kernels[stage]->state_bytes);
    return state->inner ? cpu_kernels[stage]->open(state->inner, problem, &state->site)
                        : error_out_of_memory();
}

static void check_outputs(enum stage stage, const char *arguments)
{
    for (size_t at = layouts[stage].first_output; at < layouts[stage].bytes; at += sizeof(void *)) {
        const void *output = NULL;
        memcpy((void *)&output, arguments + at, sizeof output);
        if (output && !fake_is_device_memory(output, 1) && !fake_is_pinned(output))
            fake_violation("a kernel writes to memory that is neither this GPU's nor pinned");
    }
}

static struct error *run_deferred(void *opaque, size_t stream, const void *arguments)
{
    const struct deferred *state = opaque;
    struct fake_kernel_call call = {
        {cpu_kernels[state->stage], state->inner}, stream, arguments, layouts[state->stage].bytes};
    size_t frames =
        state->stage == STAGE_SCORE    ? ((const struct score_arguments *)arguments)->frame_count
        : state->stage == STAGE_SEARCH ? ((const struct search_arguments *)arguments)->pair_count
                                       : 0;
    cudaError_t status = fake_launch(state->site.streams[stream], call, frames);
    check_outputs(state->stage, arguments);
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

#define STAGE(name, ...)                                                                           \
    static struct error *open_##name(void *state, const void *problem,                             \
                                     const struct kernel_site *site)                               \
    {                                                                                              \
        return open_deferred(state, name, problem, site);                                          \
    }
#include "stages.def"

const struct kernel *const cuda_kernels[STAGE_COUNT] = {
#define STAGE(name, ...)                                                                           \
    [name] = &(const struct kernel){sizeof(struct deferred), open_##name, run_deferred,            \
                                    close_deferred},
#include "stages.def"
};
