/* Decodes blocks of bitshuffle-LZ4. The table of blocks is trusted, and their bytes are not. */
#ifndef SLABCORR_KERNELS_UNPACK_H
#define SLABCORR_KERNELS_UNPACK_H

#include "base/packed_block.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

struct unpack_problem {
    size_t element_bytes; /* 1, 2 or 4 */
};

/* A call counts blocks, of any number, and its input is their table. Its one extra is the stored
 * bytes, which must start on a multiple of PACKED_ALIGNMENT and be readable up to another. */
enum unpack_output {
    UNPACK_PIXELS, /* those of a faulty block are left as they were */
    UNPACK_FAULTS, /* a byte for each block: 1 if it is faulty, otherwise 0 */
};

/* No block of the call has more bytes than these. */
enum unpack_number { UNPACK_MOST_STORED, UNPACK_MOST_DECODED };

extern const struct kernel unpack_cpu;
extern const struct kernel unpack_cuda;
void unpack_reference(const struct unpack_problem *problem, const struct kernel_call *call);

END_C_DECLARATIONS

#endif
