/* A run on the CPU decodes as it reads. This stands in for a GPU's stage where there is none. */
#include <string.h>

#include "decode/decode_math.h"

struct decode_state {
    size_t element;
    struct thread_pool *pool;
};

struct decode_work {
    size_t element;
    const struct decode_arguments *call;
};

static bool decode_block(size_t element, const uint8_t *stored, struct encoded_block block,
                         uint8_t *pixels)
{
    size_t plane_bytes = block.decoded_bytes / (8 * element);
    if (plane_bytes == 0) {
        memcpy(pixels, stored, block.decoded_bytes);
        return true;
    }
    uint8_t planes[ENCODED_MAX_DECODED_BYTES] = {0};
    if (!expand_sequences(stored, block, planes))
        return false;
    for (size_t column = 0; column < plane_bytes; column++) {
        for (size_t byte = 0; byte < element; byte++) {
            uint64_t bytes = gather_planes(planes + 8 * byte * plane_bytes + column, plane_bytes);
            for (size_t i = 0; i < 8; i++)
                pixels[(8 * column + i) * element + byte] = (uint8_t)(bytes >> 8 * i);
        }
    }
    return true;
}

static struct error *decode_task(void *context, size_t index, int thread)
{
    (void)thread;
    const struct decode_work *work = context;
    const struct decode_arguments *call = work->call;
    struct encoded_block block = call->table[index];
    call->faults[index] =
        !decode_block(work->element, call->stored + block.from, block, call->pixels + block.to);
    return NULL;
}

static struct error *open_decode(void *state, const void *problem, const struct kernel_site *site)
{
    *(struct decode_state *)state =
        (struct decode_state){((const struct decode_problem *)problem)->element_bytes, site->pool};
    return NULL;
}

static struct error *run_decode(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct decode_arguments *call = arguments;
    const struct decode_state *state = opaque;
    struct decode_work work = {state->element, call};
    return thread_pool_run(state->pool, decode_task, &work, call->block_count);
}

const struct kernel decode_cpu = {sizeof(struct decode_state), open_decode, run_decode, NULL};
