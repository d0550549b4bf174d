/* Chunks go in rounds: while the team encodes one, the calling thread writes the one before, in
 * order, so that the file does not depend on the threads. */
#include "formats/hdf5/result/chunk_packer.h"

#include <errno.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "formats/hdf5/library.h"
#include "formats/hdf5/result/chunk_encoder.h"

/* A lane's share of a round, which is large enough that waiting for the last lane costs little. */
#define LANE_BYTES (4 * MEBIBYTE)
enum { LANE_LEAST_CHUNKS = 2, LANE_MOST_CHUNKS = 1024 };

/* What one task works with. */
struct lane {
    struct chunk_encoder encoder;
    struct error *error;
};

struct round {
    size_t first, count;
    atomic_size_t taken;
    uint8_t *buffers; /* one for each chunk */
    size_t *bytes;
};

static uint8_t *buffer_of(const struct packing *packing, const struct round *round, size_t slot)
{
    return round->buffers + slot * encoded_chunk_bound(&packing->grid);
}

static struct error *read_chunk(const struct packing *packing, size_t index, uint8_t *buffer)
{
    const struct result_file *result = packing->result;
    struct grid_cell cell = chunk_grid_cell(&packing->grid, index);
    ptrdiff_t read = file_read_at(result->descriptor, buffer, cell.bytes,
                                  result->offsets[packing->output] + cell.offset);
    if (read < 0)
        return error_from_errno("cannot read %s", result->partial_path);
    if ((size_t)read != cell.bytes)
        return error_failed("%s is truncated", result->partial_path);
    memset(buffer + cell.bytes, 0, packing->grid.chunk_bytes - cell.bytes);
    return NULL;
}

static void run_lane(const struct packing *packing, struct round *round, struct lane *lane)
{
    for (size_t slot; !lane->error && (slot = round->taken++) < round->count;) {
        uint8_t *buffer = buffer_of(packing, round, slot);
        lane->error = packing->check_stop();
        if (!lane->error)
            lane->error = read_chunk(packing, round->first + slot, buffer);
        if (!lane->error)
            lane->error = chunk_encode(&lane->encoder, &packing->grid, buffer, &round->bytes[slot]);
    }
}

static struct error *write_round(const struct packing *packing, const struct round *round)
{
    struct error *error = NULL;
    for (size_t slot = 0; !error && slot < round->count; slot++) {
        if (write_encoded_chunk(packing->dataset, &packing->grid, round->first + slot,
                                buffer_of(packing, round, slot), round->bytes[slot]) < 0)
            return error_failed("cannot write a chunk: %s", library_reason().text);
        errno = *packing->write_failure;
        error = errno ? error_from_errno("cannot write a chunk") : packing->check_stop();
    }
    return error;
}

static struct error *run_rounds(const struct packing *packing, struct round *rounds,
                                size_t round_chunks, struct lane *lanes, size_t lane_count)
{
    struct error *error = NULL;
    struct round *encoded = &rounds[0], *next = &rounds[1];
    do {
        next->first = encoded->first + encoded->count;
        next->count = size_min(round_chunks, packing->grid.chunk_count - next->first);
        next->taken = 0;
        for (size_t i = 0; i < lane_count; i++) {
#pragma omp task default(none) firstprivate(packing, next, lanes, i)
            run_lane(packing, next, &lanes[i]);
        }
        error = write_round(packing, encoded);
#pragma omp taskwait
        for (size_t i = 0; i < lane_count; i++)
            error = error_first(error, lanes[i].error);
        struct round *written = encoded;
        encoded = next;
        next = written;
    } while (!error && encoded->count > 0);
    return error;
}

struct error *pack_chunks(const struct packing *packing)
{
    size_t bound = encoded_chunk_bound(&packing->grid);
    size_t lane_chunks = size_clamp(LANE_BYTES / bound, LANE_LEAST_CHUNKS, LANE_MOST_CHUNKS);
    struct round rounds[2] = {{0}};
    size_t lane_bytes = (ARRAY_LENGTH(rounds) * lane_chunks + 1) * bound;
    size_t lane_count =
        size_clamp(host_available_memory() / 4 / lane_bytes, 1, (size_t)omp_get_num_threads());
    size_t round_chunks = size_min(lane_count * lane_chunks, packing->grid.chunk_count);

    struct lane *lanes = calloc(lane_count, sizeof *lanes);
    bool has_memory = lanes != NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(rounds); i++) {
        rounds[i].buffers = calloc(round_chunks, bound);
        rounds[i].bytes = calloc(round_chunks, sizeof *rounds[i].bytes);
        has_memory = has_memory && rounds[i].buffers && rounds[i].bytes;
    }
    struct error *error = has_memory ? run_rounds(packing, rounds, round_chunks, lanes, lane_count)
                                     : error_out_of_memory();
    for (size_t i = 0; i < ARRAY_LENGTH(rounds); i++) {
        free(rounds[i].buffers);
        free(rounds[i].bytes);
    }
    for (size_t i = 0; lanes && i < lane_count; i++)
        chunk_encoder_release(&lanes[i].encoder);
    free(lanes);
    return error;
}
