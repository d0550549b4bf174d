/* Decodes blocks of bitshuffle-LZ4. The table of blocks is trusted, and their bytes are not. */
#ifndef SLABCORR_KERNELS_DECODE_H
#define SLABCORR_KERNELS_DECODE_H

#include "base/encoded_block.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

/* The stage behind the decoder that a codec names. All take this problem and these arguments. */
static inline enum stage decode_stage(enum device_decoder decoder)
{
    return decoder == DEVICE_DECODER_BITSHUFFLE_LZ4 ? STAGE_DECODE : STAGE_COUNT;
}

struct decode_problem {
    size_t element_bytes; /* 1, 2 or 4 */
};

struct decode_arguments {
    size_t block_count; /* any number, whatever the site's capacity */
    const struct encoded_block *table;
    const uint8_t *stored; /* from a multiple of ENCODED_ALIGNMENT, and readable up to another */
    size_t max_stored_bytes, max_decoded_bytes; /* of any block of the call */
    uint8_t *pixels;                            /* those of a faulty block are left as they were */
    uint8_t *faults;                            /* for each block: 1 if it is faulty, otherwise 0 */
};

static inline struct error *decode_run(struct open_stage stage, size_t stream,
                                       const struct decode_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void decode_reference(const struct decode_problem *problem, const struct decode_arguments *call);

END_C_DECLARATIONS

#endif
