/* Sends a batch to a GPU as compressed chunks, and has it decode them. The analysis is enqueued
 * only once the GPU has found them sound, because nothing can be taken out of a reduction
 * again. */
#ifndef SLABCORR_ENGINE_RUN_DECODING_H
#define SLABCORR_ENGINE_RUN_DECODING_H

#include "decode/decode.h"
#include "engine/plan/pass.h"
#include "io/encoded_read.h"

struct executor;
struct launch;

/* An executor's. */
struct decoding {
    bool is_wanted;
    struct decode_problem problem;
    struct open_stage stage;
    size_t slot_bytes;
    struct block encoded, faults, faults_on_host;

    /* A batch that is turned down is read twice, so after several in a row some are not tried. */
    size_t batches_to_pass, next_pause;
};

/* A slot's. */
struct encoded_slot {
    struct encoded_read read;
    struct encoded_batch batch;
    size_t lead_bytes;
};

/* Opens the stage and lists its buffers, if it is wanted and the input suits it. */
struct error *decoding_open(struct executor *executor);

/* Returns false if the batch must be decoded on the host. Otherwise finish `slot->read`. */
bool decoding_start_reading(struct executor *executor, const struct reader *reader,
                            const struct launch *launch, struct encoded_slot *slot);

/* Finishes the read, and enqueues the copy in, the decoding and the copy of its verdict. The device
 * can then be polled for that. If not `sent`, the batch must be read again for the host. */
struct error *decoding_send(struct executor *executor, size_t stream, struct encoded_slot *slot,
                            bool *sent);

/* Waits for the verdict. If `sound`, the frames are on the device; otherwise as above. */
struct error *decoding_await(struct executor *executor, size_t stream,
                             const struct encoded_slot *slot, bool *sound);

#endif
