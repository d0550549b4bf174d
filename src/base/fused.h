/* Lets gcc fuse the products and sums of the file that includes this first. It may do so in a
 * vector and not in the odd elements after it, so no batch, tile or thread count may decide which
 * elements of that file's loops those are. */
#ifndef SLABCORR_BASE_FUSED_H
#define SLABCORR_BASE_FUSED_H

#ifndef __clang__
#pragma GCC optimize("fp-contract=fast")
#endif

#endif
