/* Chunks go in rounds: while the pool encodes one, the calling thread writes the one before, in
 * order, so that the file does not depend on the threads. */
#include "formats/hdf5/result/chunk_compressor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/result/chunk_encoder.h"

/* A lane's share of a round, which is large enough that waiting for the last lane costs little. */
#define LANE_BYTES (4 * MEBIBYTE)
enum { LANE_MIN_CHUNKS = 2, LANE_MAX_CHUNKS = 1024 };

struct round {
    const struct compression *compression;
    struct chunk_encoder *encoders; /* one for each lane */
    size_t first, count;
    atomic_size_t taken;
    uint8_t *buffers; /* one for each chunk */
    size_t *bytes;
};

static uint8_t *buffer_of(const struct compression *compression, const struct round *round,
                          size_t slot)
{
    return round->buffers + slot * encoded_chunk_bound(&compression->grid);
}

static struct error *read_chunk(const struct compression *compression, size_t index,
                                uint8_t *buffer)
{
    const struct result_file *result = compression->result;
    struct grid_cell cell = chunk_grid_cell(&compression->grid, index);
    ptrdiff_t read = file_read_at(result->descriptor, buffer, cell.bytes,
                                  result->offsets[compression->output] + cell.offset);
    if (read < 0)
        return error_from_errno("cannot read %s", result->partial_path);
    if ((size_t)read != cell.bytes)
        return error_failed("%s is truncated", result->partial_path);
    memset(buffer + cell.bytes, 0, compression->grid.chunk_bytes - cell.bytes);
    return NULL;
}

static struct error *run_lane(void *context, size_t lane, int thread)
{
    (void)thread;
    struct round *round = context;
    const struct compression *compression = round->compression;
    struct error *error = NULL;
    for (size_t slot; !error && (slot = round->taken++) < round->count;) {
        uint8_t *buffer = buffer_of(compression, round, slot);
        error = error_if_cancelled(compression->cancel);
        if (!error)
            error = read_chunk(compression, round->first + slot, buffer);
        if (!error)
            error = chunk_encode(&round->encoders[lane], &compression->grid, buffer,
                                 &round->bytes[slot]);
    }
    return error;
}

static struct error *write_round(const struct compression *compression, const struct round *round)
{
    struct error *error = NULL;
    for (size_t slot = 0; !error && slot < round->count; slot++) {
        if (write_encoded_chunk(compression->dataset, &compression->grid, round->first + slot,
                                buffer_of(compression, round, slot), round->bytes[slot]) < 0)
            return error_failed("cannot write a chunk: %s", hdf5_reason().text);
        errno = *compression->write_failure;
        error = errno ? error_from_errno("cannot write a chunk")
                      : error_if_cancelled(compression->cancel);
    }
    return error;
}

static struct error *run_rounds(const struct compression *compression, struct round *rounds,
                                size_t round_chunks, size_t lane_count)
{
    struct error *error = NULL;
    struct round *encoded = &rounds[0], *next = &rounds[1];
    do {
        next->first = encoded->first + encoded->count;
        next->count = size_min(round_chunks, compression->grid.chunk_count - next->first);
        next->taken = 0;
        struct thread_pool_job job;
        thread_pool_post(compression->pool, &job, run_lane, next, lane_count);
        error = write_round(compression, encoded);
        error = error_first(error, thread_pool_wait(compression->pool, &job));
        struct round *written = encoded;
        encoded = next;
        next = written;
    } while (!error && encoded->count > 0);
    return error;
}

struct error *compress_chunks(const struct compression *compression)
{
    size_t bound = encoded_chunk_bound(&compression->grid);
    size_t lane_chunks = size_clamp(LANE_BYTES / bound, LANE_MIN_CHUNKS, LANE_MAX_CHUNKS);
    struct round rounds[2] = {{0}};
    size_t lane_bytes = (ARRAY_LENGTH(rounds) * lane_chunks + 1) * bound;
    size_t lane_count =
        size_clamp(host_available_memory() / 4 / lane_bytes, 1, (size_t)compression->pool->size);
    size_t round_chunks = size_min(lane_count * lane_chunks, compression->grid.chunk_count);

    struct chunk_encoder *encoders = calloc(lane_count, sizeof *encoders);
    bool has_memory = encoders != NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(rounds); i++) {
        rounds[i].compression = compression;
        rounds[i].encoders = encoders;
        rounds[i].buffers = calloc(round_chunks, bound);
        rounds[i].bytes = calloc(round_chunks, sizeof *rounds[i].bytes);
        has_memory = has_memory && rounds[i].buffers && rounds[i].bytes;
    }
    struct error *error = has_memory ? run_rounds(compression, rounds, round_chunks, lane_count)
                                     : error_out_of_memory();
    for (size_t i = 0; i < ARRAY_LENGTH(rounds); i++) {
        free(rounds[i].buffers);
        free(rounds[i].bytes);
    }
    for (size_t i = 0; encoders && i < lane_count; i++)
        chunk_encoder_release(&encoders[i]);
    free(encoders);
    return error;
}
