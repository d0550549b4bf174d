/* Puts back together elements that a filter split into planes of bytes or of bits. */
#ifndef SLABCORR_CODEC_UNSHUFFLE_H
#define SLABCORR_CODEC_UNSHUFFLE_H

#include "base/portable.h"

/* Bytes that do not fill an element are copied as they are. */
void unshuffle_bytes(const uint8_t *planes, uint8_t *output, size_t bytes, size_t element);

/* For a multiple of eight elements. `scratch` has as many bytes as the output. */
void unshuffle_bits(const uint8_t *planes, uint8_t *scratch, uint8_t *output, size_t bytes,
                    size_t element);

#endif
