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

/* A call counts blocks, of any number, and its input is their table. Its one extra is the stored
 * bytes, which must start on a multiple of ENCODED_ALIGNMENT and be readable up to another. */
enum decode_output {
    DECODE_PIXELS, /* those of a faulty block are left as they were */
    DECODE_FAULTS, /* a byte for each block: 1 if it is faulty, otherwise 0 */
};

/* No block of the call has more bytes than these. */
enum decode_number { DECODE_MAX_STORED, DECODE_MAX_DECODED };

struct decode_arguments {
    size_t block_count;
    const struct encoded_block *table;
    const uint8_t *stored;
    size_t max_stored_bytes, max_decoded_bytes;
    uint8_t *pixels, *faults;
};

static inline struct error *decode_run(struct open_stage stage, size_t stream,
                                       const struct decode_arguments *own)
{
    struct kernel_call call = {
        stream,        own->block_count,
        own->table,    {own->pixels, own->faults},
        {own->stored}, {(double)own->max_stored_bytes, (double)own->max_decoded_bytes}};
    return stage_run(stage, call);
}

extern const struct kernel decode_cpu;
extern const struct kernel decode_cuda;
void decode_reference(const struct decode_problem *problem, const struct kernel_call *call);

END_C_DECLARATIONS

#endif
