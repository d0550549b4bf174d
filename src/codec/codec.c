#include "codec/codec.h"

#include <stdlib.h>
#include <string.h>

#include "config.h"

#ifdef HAVE_BLOSC
#include <blosc.h>
#endif
#ifdef HAVE_ISAL
#include <isa-l/crc.h>
#endif
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif
#ifdef HAVE_LZF
#include <lzf.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/byte_order.h"
#include "base/size.h"
#include "codec/block_codecs.h"
#include "codec/unshuffle.h"

uint8_t *scratch_get(struct scratch *scratch, size_t bytes)
{
    if (bytes > scratch->capacity || !scratch->bytes) {
        free(scratch->bytes);
        /* Compressed chunks differ a little in size; the margin spares most reallocations. */
        size_t capacity = size_add(bytes, bytes / 8 + 64);
        scratch->bytes = capacity < PTRDIFF_MAX ? malloc(capacity) : NULL;
        scratch->capacity = scratch->bytes ? capacity : 0;
    }
    return scratch->bytes;
}

void codec_context_release(struct codec_context *context)
{
#ifdef HAVE_LIBDEFLATE
    libdeflate_free_decompressor(context->deflate);
#endif
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(context->zstd);
#endif
    free(context->block.bytes);
    *context = (struct codec_context){0};
}

static const char *decode_shuffle(const struct filter *filter, struct codec_context *context,
                                  struct coding coding)
{
    (void)context;
    if (coding.input_bytes != coding.output_bytes || filter->values[0] == 0)
        return "it has the wrong size";
    unshuffle_bytes(coding.input, coding.output, coding.input_bytes, filter->values[0]);
    return NULL;
}

static uint32_t fold_to_16_bits(uint64_t sum)
{
    while (sum >> 16)
        sum = (sum & 0xFFFF) + (sum >> 16);
    return (uint32_t)sum;
}

/* Over big-endian 16-bit words; an odd last byte is a word's high half. */
static uint32_t fletcher32(const uint8_t *data, size_t bytes)
{
    enum { RUN_BYTES = 1 << 16 };
    uint64_t low = 0, high = 0;
    for (size_t start = 0; start < bytes; start += RUN_BYTES) {
        size_t end = size_min(start + RUN_BYTES, bytes);
        for (size_t i = start; i < end; i += 2) {
            low += (unsigned)data[i] << 8 | (i + 1 < end ? data[i + 1] : 0U);
            high += low;
        }
        low = fold_to_16_bits(low);
        high = fold_to_16_bits(high);
    }
    return (uint32_t)(high << 16 | low);
}

static bool has_fletcher32(const uint8_t *data, size_t bytes, uint32_t stored)
{
    uint32_t sum = fletcher32(data, bytes);
    /* HDF5 before 1.6.3 swapped the bytes of each half. */
    return stored == sum || stored == ((sum & 0x00FF00FFU) << 8 | (sum >> 8 & 0x00FF00FFU));
}

/* The output may be the input. */
static const char *strip_checksum(bool (*has_sum)(const uint8_t *, size_t, uint32_t),
                                  struct coding coding)
{
    if (coding.input_bytes != coding.output_bytes + CHECKSUM_BYTES)
        return "it has the wrong size";
    uint64_t stored = bytes_load(coding.input + coding.output_bytes, CHECKSUM_BYTES, false);
    if (!has_sum(coding.input, coding.output_bytes, (uint32_t)stored))
        return "its checksum is wrong";
    if (coding.output != coding.input)
        memcpy(coding.output, coding.input, coding.output_bytes);
    return NULL;
}

static const char *decode_fletcher32(const struct filter *filter, struct codec_context *context,
                                     struct coding coding)
{
    (void)filter, (void)context;
    return strip_checksum(has_fletcher32, coding);
}

#ifdef HAVE_ISAL
/* The library takes an int's worth at a time, and leaves both inversions to its caller. */
static bool has_crc32c(const uint8_t *data, size_t bytes, uint32_t stored)
{
    uint32_t sum = UINT32_MAX;
    for (size_t done = 0; done < bytes; done += GIBIBYTE)
        sum = crc32_iscsi((uint8_t *)data + done, (int)size_min(bytes - done, GIBIBYTE), sum);
    return stored == ~sum;
}

static const char *decode_crc32c(const struct filter *filter, struct codec_context *context,
                                 struct coding coding)
{
    (void)filter, (void)context;
    return strip_checksum(has_crc32c, coding);
}
#endif

#ifdef HAVE_LIBDEFLATE
static const char *decode_gzip(const struct filter *filter, struct codec_context *context,
                               struct coding coding)
{
    if (!context->deflate)
        context->deflate = libdeflate_alloc_decompressor();
    if (!context->deflate)
        return CODEC_NO_MEMORY;
    return (filter->id == FILTER_GZIP_FILE
                ? libdeflate_gzip_decompress
                : libdeflate_zlib_decompress)(context->deflate, coding.input, coding.input_bytes,
                                              coding.output, coding.output_bytes, NULL)
               ? CODEC_CORRUPT
               : NULL;
}
#endif

#ifdef HAVE_LZF
static const char *decode_lzf(const struct filter *filter, struct codec_context *context,
                              struct coding coding)
{
    (void)filter, (void)context;
    if (coding.input_bytes == 0 || coding.input_bytes > UINT32_MAX ||
        coding.output_bytes > UINT32_MAX)
        return CODEC_CORRUPT;
    size_t decoded = lzf_decompress(coding.input, (unsigned)coding.input_bytes, coding.output,
                                    (unsigned)coding.output_bytes);
    return decoded == coding.output_bytes ? NULL : CODEC_CORRUPT;
}

/* The size among the filter's values is the chunk's, which an earlier filter may have changed. So
 * this adds up the stream's literal runs and back references. */
static size_t lzf_bytes(const struct filter *filter, const uint8_t *input, size_t bytes)
{
    (void)filter;
    enum { LENGTH_SHIFT = 5, LONG_REFERENCE = 7, SHORTEST_REFERENCE = 2 };
    size_t decoded = 0;
    for (size_t at = 0; at + 1 < bytes;) {
        size_t control = input[at++];
        size_t length = control >> LENGTH_SHIFT;
        if (length == LONG_REFERENCE)
            length += input[at++];
        decoded += length ? length + SHORTEST_REFERENCE : control + 1;
        at += length ? 1 : control + 1;
    }
    return decoded;
}
#endif

#ifdef HAVE_BLOSC
static size_t blosc_bytes(const struct filter *filter, const uint8_t *input, size_t bytes)
{
    (void)filter;
    size_t decoded = 0;
    return blosc_cbuffer_validate(input, bytes, &decoded) < 0 ? 0 : decoded;
}

static const char *decode_blosc(const struct filter *filter, struct codec_context *context,
                                struct coding coding)
{
    (void)context;
    if (blosc_bytes(filter, coding.input, coding.input_bytes) != coding.output_bytes)
        return CODEC_CORRUPT;
    int decoded = blosc_decompress_ctx(coding.input, coding.output, coding.output_bytes, 1);
    return decoded >= 0 && (size_t)decoded == coding.output_bytes ? NULL : CODEC_CORRUPT;
}
#endif

#ifdef HAVE_ZSTD
static size_t zstd_bytes(const struct filter *filter, const uint8_t *input, size_t bytes)
{
    (void)filter;
    unsigned long long decoded = ZSTD_getFrameContentSize(input, bytes);
    return decoded >= ZSTD_CONTENTSIZE_ERROR ? 0 : (size_t)decoded;
}
#endif

const struct codec codecs[] = {
    {FILTER_SHUFFLE, "shuffle", false, decode_shuffle, NULL},
    {FILTER_FLETCHER32, "fletcher32", false, decode_fletcher32, NULL},
#ifdef HAVE_LIBDEFLATE
    {FILTER_GZIP, "gzip", true, decode_gzip, NULL},
    {FILTER_GZIP_FILE, "gzip-file", true, decode_gzip, NULL},
#endif
#ifdef HAVE_ISAL
    {FILTER_CRC32C, "crc32c", false, decode_crc32c, NULL},
#endif
#ifdef HAVE_LZF
    {FILTER_LZF, "lzf", true, decode_lzf, lzf_bytes},
#endif
#ifdef HAVE_BLOSC
    {FILTER_BLOSC, "blosc", true, decode_blosc, blosc_bytes},
#endif
#ifdef HAVE_LZ4
    {FILTER_LZ4, "lz4", true, decode_lz4_blocks, framed_bytes},
    {FILTER_BITSHUFFLE, "bitshuffle", true, decode_bitshuffle, bitshuffle_bytes,
     &bitshuffle_on_device},
#endif
#ifdef HAVE_ZSTD
    {FILTER_ZSTD, "zstd", true, decode_zstd, zstd_bytes},
#endif
    {0},
};

const struct codec *codec_for(int id)
{
    for (const struct codec *codec = codecs; codec->name; codec++)
        if (codec->id == id)
            return codec;
    return NULL;
}
