/* A run on the CPU decodes as it reads. This stands in for a GPU's stage where there is none. */
#include <string.h>

#include "unpack/unpack_math.h"

struct unpack_state {
    size_t element;
    struct crew *crew;
};

struct unpack_work {
    size_t element;
    const struct kernel_call *call;
};

static bool unpack_block(size_t element, const uint8_t *stored, struct packed_block block,
                         uint8_t *pixels)
{
    size_t plane_bytes = block.decoded_bytes / (8 * element);
    if (plane_bytes == 0) {
        memcpy(pixels, stored, block.decoded_bytes);
        return true;
    }
    uint8_t planes[PACKED_MOST_DECODED_BYTES] = {0};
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

static struct error *unpack_task(void *context, size_t index, int thread)
{
    (void)thread;
    const struct unpack_work *work = context;
    const struct kernel_call *call = work->call;
    struct packed_block block = ((const struct packed_block *)call->input)[index];
    const uint8_t *stored = call->extras[0];
    uint8_t *pixels = call->outputs[UNPACK_PIXELS], *faults = call->outputs[UNPACK_FAULTS];
    faults[index] = !unpack_block(work->element, stored + block.from, block, pixels + block.to);
    return NULL;
}

static struct error *open_unpack(void *state, const void *problem, const struct kernel_site *site)
{
    *(struct unpack_state *)state =
        (struct unpack_state){((const struct unpack_problem *)problem)->element_bytes, site->crew};
    return NULL;
}

static struct error *run_unpack(void *opaque, const struct kernel_call *call)
{
    const struct unpack_state *state = opaque;
    struct unpack_work work = {state->element, call};
    return crew_run(state->crew, unpack_task, &work, call->count);
}

const struct kernel unpack_cpu = {sizeof(struct unpack_state), open_unpack, run_unpack, NULL};
