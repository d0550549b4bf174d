#include "codec/block_codecs.h"

#include <string.h>

#include "config.h"

#ifdef HAVE_LZ4
#include <lz4.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/size.h"
#include "codec/unshuffle.h"

const char *decode_zstd(const struct filter *filter, struct codec_context *context,
                        struct coding coding)
{
    (void)filter;
#ifdef HAVE_ZSTD
    if (!context->zstd)
        context->zstd = ZSTD_createDCtx();
    if (!context->zstd)
        return CODEC_NO_MEMORY;
    size_t decoded = ZSTD_decompressDCtx(context->zstd, coding.output, coding.output_bytes,
                                         coding.input, coding.input_bytes);
    return decoded == coding.output_bytes ? NULL : CODEC_CORRUPT;
#else
    (void)context, (void)coding;
    return "it needs zstd, which this build lacks";
#endif
}

enum { HEADER_BYTES = 12, LENGTH_BYTES = 4 };

/* The places of bitshuffle's parameters among the filter's values, and its codecs. */
enum { BITSHUFFLE_ELEMENT = 2, BITSHUFFLE_BLOCK = 3, BITSHUFFLE_CODEC = 4 };
enum { INNER_NONE = 0, INNER_LZ4 = 2, INNER_ZSTD = 3 };

static uint64_t big_endian(const uint8_t *bytes, int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Moves the input past `bytes`, and returns where they start; NULL if there are not so many. */
static const uint8_t *take(struct coding *coding, size_t bytes)
{
    if (bytes > coding->input_bytes)
        return NULL;
    coding->input += bytes;
    coding->input_bytes -= bytes;
    return coding->input - bytes;
}

/* Returns a block's decoded bytes, or 0 if the header does not fit the chunk. */
static size_t take_header(struct coding *coding)
{
    const uint8_t *header = take(coding, HEADER_BYTES);
    if (!header || big_endian(header, 8) != coding->output_bytes)
        return 0;
    return big_endian(header + 8, LENGTH_BYTES);
}

/* In elements. It is the format's, and nothing in a file records it. */
static size_t default_bitshuffle_block(size_t element)
{
    return size_max(8192 / element / 8 * 8, 128);
}

/* As take_header. A block of no bytes stands for the default. */
static size_t take_bitshuffle_header(struct coding *coding, size_t element)
{
    const uint8_t *header = take(coding, HEADER_BYTES);
    if (!header || big_endian(header, 8) != coding->output_bytes)
        return 0;
    size_t bytes = big_endian(header + 8, LENGTH_BYTES);
    return bytes ? bytes : default_bitshuffle_block(element) * element;
}

static bool take_block(struct coding *coding, struct coding *block)
{
    const uint8_t *length = take(coding, LENGTH_BYTES);
    block->input_bytes = length ? big_endian(length, LENGTH_BYTES) : 0;
    block->input = length ? take(coding, block->input_bytes) : NULL;
    return block->input != NULL;
}

size_t block_walk_begin(struct block_walk *walk, struct coding chunk, size_t element)
{
    size_t block_bytes = take_bitshuffle_header(&chunk, element);
    if (block_bytes == 0 || block_bytes % (8 * element) != 0)
        return 0;
    size_t tail_bytes = chunk.output_bytes % (8 * element);
    chunk.output_bytes -= tail_bytes;
    *walk = (struct block_walk){chunk, block_bytes, tail_bytes};
    return size_divide_up(chunk.output_bytes, block_bytes) + (tail_bytes > 0);
}

bool block_walk_next(struct block_walk *walk, struct coding *block)
{
    if (walk->rest.output_bytes == 0) {
        size_t bytes = walk->tail_bytes;
        *block = (struct coding){take(&walk->rest, bytes), bytes, NULL, bytes};
        return block->input != NULL;
    }
    *block = (struct coding){.output_bytes = size_min(walk->block_bytes, walk->rest.output_bytes)};
    walk->rest.output_bytes -= block->output_bytes;
    return take_block(&walk->rest, block);
}

static enum device_decoder bitshuffle_decoder(const struct filter *filter, size_t element)
{
    bool suits = filter->values[BITSHUFFLE_CODEC] == INNER_LZ4 &&
                 filter->values[BITSHUFFLE_ELEMENT] == element && element <= sizeof(uint32_t);
    return suits ? DEVICE_DECODER_BITSHUFFLE_LZ4 : DEVICE_DECODER_NONE;
}

const struct device_codec bitshuffle_on_device = {bitshuffle_decoder, block_walk_begin,
                                                  block_walk_next};

#ifdef HAVE_LZ4

size_t framed_bytes(const struct filter *filter, const uint8_t *input, size_t bytes)
{
    (void)filter;
    return bytes < HEADER_BYTES ? 0 : big_endian(input, 8);
}

size_t bitshuffle_bytes(const struct filter *filter, const uint8_t *input, size_t bytes)
{
    return filter->values[BITSHUFFLE_CODEC] == INNER_NONE ? bytes
                                                          : framed_bytes(filter, input, bytes);
}

static const char *decode_lz4(struct coding block)
{
    if (block.input_bytes > INT32_MAX || block.output_bytes > INT32_MAX)
        return CODEC_CORRUPT;
    int decoded = LZ4_decompress_safe((const char *)block.input, (char *)block.output,
                                      (int)block.input_bytes, (int)block.output_bytes);
    return decoded == (int)block.output_bytes ? NULL : CODEC_CORRUPT;
}

const char *decode_lz4_blocks(const struct filter *filter, struct codec_context *context,
                              struct coding coding)
{
    (void)filter, (void)context;
    size_t block_bytes = take_header(&coding);
    if (block_bytes == 0)
        return CODEC_CORRUPT;
    for (size_t done = 0; done < coding.output_bytes; done += block_bytes) {
        struct coding block = {.output = coding.output + done,
                               .output_bytes = size_min(block_bytes, coding.output_bytes - done)};
        if (!take_block(&coding, &block))
            return CODEC_CORRUPT;
        if (block.input_bytes == block.output_bytes)
            memcpy(block.output, block.input, block.output_bytes);
        else if (decode_lz4(block))
            return CODEC_CORRUPT;
    }
    return NULL;
}

/* In elements; 0 if the chunk is corrupt. */
static size_t bitshuffle_block_size(const struct filter *filter, struct coding *coding)
{
    size_t element = filter->values[BITSHUFFLE_ELEMENT];
    if (filter->values[BITSHUFFLE_CODEC] != INNER_NONE)
        return take_bitshuffle_header(coding, element) / element;
    return filter->values[BITSHUFFLE_BLOCK] ? filter->values[BITSHUFFLE_BLOCK]
                                            : default_bitshuffle_block(element);
}

/* Leaves in `block->output` where the block's bit planes are. */
static const char *expand_block(unsigned codec, struct codec_context *context,
                                struct coding *coding, struct coding *block)
{
    if (codec == INNER_NONE) {
        block->output = (uint8_t *)take(coding, block->output_bytes);
        return block->output ? NULL : CODEC_CORRUPT;
    }
    if (!take_block(coding, block))
        return CODEC_CORRUPT;
    return codec == INNER_LZ4 ? decode_lz4(*block) : decode_zstd(NULL, context, *block);
}

const char *decode_bitshuffle(const struct filter *filter, struct codec_context *context,
                              struct coding coding)
{
    size_t element = filter->values[BITSHUFFLE_ELEMENT];
    unsigned codec = filter->values[BITSHUFFLE_CODEC];
    if (element == 0 || (codec != INNER_NONE && codec != INNER_LZ4 && codec != INNER_ZSTD))
        return "its bitshuffle parameters are not known";
    size_t block_size = bitshuffle_block_size(filter, &coding);
    if (block_size == 0 || block_size % 8 != 0)
        return CODEC_CORRUPT;

    /* Up to seven elements at the end are stored as they are. */
    size_t shuffled_bytes = coding.output_bytes / element / 8 * 8 * element;
    size_t block_bytes = size_min(size_multiply(block_size, element), shuffled_bytes);
    uint8_t *planes = scratch_get(&context->block, 2 * block_bytes);
    if (!planes)
        return CODEC_NO_MEMORY;
    for (size_t done = 0; done < shuffled_bytes; done += block_bytes) {
        struct coding block = {.output = planes,
                               .output_bytes = size_min(block_bytes, shuffled_bytes - done)};
        const char *fault = expand_block(codec, context, &coding, &block);
        if (fault)
            return fault;
        unshuffle_bits(block.output, planes + block_bytes, coding.output + done, block.output_bytes,
                       element);
    }
    const uint8_t *rest = take(&coding, coding.output_bytes - shuffled_bytes);
    if (!rest)
        return CODEC_CORRUPT;
    memcpy(coding.output + shuffled_bytes, rest, coding.output_bytes - shuffled_bytes);
    return NULL;
}

#endif
