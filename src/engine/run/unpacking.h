/* Sends a batch to a GPU as compressed chunks, and has it decode them. The analysis is enqueued
 * only once the GPU has found them sound, because nothing can be taken out of a stream's sums
 * again. */
#ifndef SLABCORR_ENGINE_RUN_UNPACKING_H
#define SLABCORR_ENGINE_RUN_UNPACKING_H

#include "engine/plan/plan.h"
#include "io/packed_read.h"
#include "unpack/unpack.h"

struct station;

/* A station's. */
struct unpacking {
    bool is_wanted;
    struct unpack_problem problem;
    struct open_stage stage;
    size_t slot_bytes;
    struct block packed, faults, faults_on_host;

    /* A batch that is turned down is read twice, so after several in a row some are not tried. */
    size_t batches_to_pass, next_pause;
};

/* A slot's. */
struct packed_slot {
    struct packed_read read;
    struct packed_batch batch;
    size_t lead_bytes;
};

/* Opens the stage and lists its buffers, if it is wanted and the input suits it. */
struct error *unpacking_open(struct station *station);

/* Returns false if the batch must be decoded on the host. Otherwise finish `slot->read`. */
bool unpacking_start_reading(struct station *station, const struct reader *reader, size_t stream,
                             struct item_range items, struct packed_slot *slot);

/* Finishes the read, and enqueues the copy in, the decoding and the copy of its verdict. The device
 * can then be polled for that. If not `sent`, the batch must be read again for the host. */
struct error *unpacking_send(struct station *station, size_t stream, struct packed_slot *slot,
                             bool *sent);

/* Waits for the verdict. If `sound`, the frames are on the device; otherwise as above. */
struct error *unpacking_await(struct station *station, size_t stream,
                              const struct packed_slot *slot, bool *sound);

#endif
