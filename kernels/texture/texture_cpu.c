#include "texture/texture.h"

struct texture_state {
    const struct texture_problem *problem;
    const struct kernel_site *site;
};

struct texture_work {
    const struct texture_problem *problem;
    const struct texture_arguments *call;
};

static struct error *describe_block(void *context, size_t index, int thread)
{
    (void)thread;
    const struct texture_work *work = context;
    struct texture_block block = texture_block_at(work->problem, work->call->matrices, index);
    double moments[MOMENT_COUNT] = {0};
    texture_walk(block, 0, 1, false, moments);
    texture_walk(block, 0, 1, true, moments);
    texture_publish(moments, index, work->call->features);
    return NULL;
}

static struct error *open_texture(void *opaque, const void *problem, const struct kernel_site *site)
{
    *(struct texture_state *)opaque = (struct texture_state){problem, site};
    return NULL;
}

static struct error *run_texture(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct texture_arguments *call = arguments;
    const struct texture_state *state = opaque;
    return thread_pool_run(
        state->site->pool, describe_block, &(struct texture_work){state->problem, call},
        call->frame_count * state->problem->relation_count * (size_t)state->problem->block_count);
}

const struct kernel texture_cpu = {sizeof(struct texture_state), open_texture, run_texture};
