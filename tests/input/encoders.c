#include "input/encoders.h"

#include <stdlib.h>
#include <string.h>

#include "config.h"

#ifdef HAVE_BLOSC
#include <blosc.h>
#endif
#ifdef HAVE_LZ4
#include <lz4.h>
#endif
#ifdef HAVE_LZF
#include <lzf.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/size.h"
#include "codec/codec.h"
#include "formats/hdf5/codec_plugins.h"

const char *const compressor_names[] = {
    "gzip",
#ifdef HAVE_LZF
    "lzf",
#endif
#ifdef HAVE_BLOSC
    "blosc-lz4",
    "blosc-zstd",
#endif
#ifdef HAVE_ZSTD
    "zstd",
#endif
#ifdef HAVE_LZ4
    "lz4",
    "bitshuffle-none",
    "bitshuffle-lz4",
    "bitshuffle-lz4-small-blocks",
#ifdef HAVE_ZSTD
    "bitshuffle-zstd",
#endif
#endif
    NULL,
};

enum { INNER_NONE = 0, INNER_LZ4 = 2, INNER_ZSTD = 3 };
enum { BLOSC_INNER = 6, BLOSC_INNER_LZ4 = 1, BLOSC_INNER_ZSTD = 5 };

bool encoders_add_filter(hid_t creation, const char *name, size_t element, size_t chunk_bytes)
{
    if (strcmp(name, "gzip") == 0)
        return H5Pset_deflate(creation, 1) >= 0;
    if (strcmp(name, "shuffle") == 0)
        return H5Pset_shuffle(creation) >= 0;
    if (strcmp(name, "fletcher32") == 0)
        return H5Pset_fletcher32(creation) >= 0;
    if (strcmp(name, "szip") == 0)
        return H5Pset_szip(creation, H5_SZIP_NN_OPTION_MASK, 8) >= 0;
    if (strcmp(name, "n-bit") == 0)
        return H5Pset_nbit(creation) >= 0;
    if (strcmp(name, "scale-offset") == 0)
        return H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT) >= 0;
    unsigned size = (unsigned)element, bytes = (unsigned)chunk_bytes;
    const struct {
        const char *name;
        int id;
        size_t count;
        unsigned values[7];
    } plugins[] = {
        {"lzf", FILTER_LZF, 3, {4, 0x105, bytes}},
        {"blosc-lz4", FILTER_BLOSC, 7, {2, 2, size, bytes, 5, 1, BLOSC_INNER_LZ4}},
        {"blosc-zstd", FILTER_BLOSC, 7, {2, 2, size, bytes, 5, 1, BLOSC_INNER_ZSTD}},
        {"zstd", FILTER_ZSTD, 1, {1}},
        {"lz4", FILTER_LZ4, 1, {100}},
        {"bitshuffle-none", FILTER_BITSHUFFLE, 3, {0, 5, size}},
        {"bitshuffle-lz4", FILTER_BITSHUFFLE, 5, {0, 5, size, 0, INNER_LZ4}},
        {"bitshuffle-lz4-small-blocks", FILTER_BITSHUFFLE, 5, {0, 5, size, 24, INNER_LZ4}},
        {"bitshuffle-lz4-large-blocks",
         FILTER_BITSHUFFLE,
         5,
         {0, 5, size, 32768 / size, INNER_LZ4}},
        {"bitshuffle-zstd", FILTER_BITSHUFFLE, 6, {0, 5, size, 0, INNER_ZSTD, 1}},
        {"unknown", UNKNOWN_FILTER, 0, {0}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(plugins); i++)
        if (strcmp(name, plugins[i].name) == 0)
            return H5Pset_filter(creation, plugins[i].id, H5Z_FLAG_OPTIONAL, plugins[i].count,
                                 plugins[i].values) >= 0;
    return false;
}

/* More than any of the encoders can need. */
static size_t room_for(size_t bytes)
{
    return 2 * bytes + 1024;
}

#ifdef HAVE_LZ4
static uint8_t *put_big_endian(uint8_t *to, uint64_t value, int bytes)
{
    while (bytes-- > 0)
        *to++ = (uint8_t)(value >> 8 * bytes);
    return to;
}

static size_t compress_block(unsigned inner, const uint8_t *from, size_t bytes, uint8_t *to)
{
#ifdef HAVE_ZSTD
    if (inner == INNER_ZSTD)
        return ZSTD_compress(to, ZSTD_compressBound(bytes), from, bytes, 1);
#endif
    (void)inner;
    return (size_t)LZ4_compress_default((const char *)from, (char *)to, (int)bytes,
                                        LZ4_compressBound((int)bytes));
}

static size_t encode_lz4(size_t block, const uint8_t *from, size_t bytes, uint8_t *start)
{
    uint8_t *to = put_big_endian(put_big_endian(start, bytes, 8), size_min(block, bytes), 4);
    for (size_t done = 0; done < bytes; done += block) {
        size_t length = size_min(block, bytes - done);
        size_t stored = size_min(compress_block(INNER_LZ4, from + done, length, to + 4), length);
        if (stored == length)
            memcpy(to + 4, from + done, length);
        to = put_big_endian(to, stored, 4) + stored;
    }
    return (size_t)(to - start);
}

static void split_into_bit_planes(const uint8_t *from, size_t count, size_t element, uint8_t *to)
{
    memset(to, 0, count * element);
    for (size_t bit = 0; bit < 8 * element; bit++)
        for (size_t i = 0; i < count; i++)
            to[(bit * count + i) / 8] |= (from[i * element + bit / 8] >> bit % 8 & 1) << i % 8;
}

static size_t encode_bitshuffle(const unsigned *values, const uint8_t *from, size_t bytes,
                                uint8_t *start)
{
    uint8_t planes[32768];
    size_t element = values[2];
    size_t block = values[3] ? values[3] * element : 8192;
    unsigned inner = values[4];
    uint8_t *to = inner ? put_big_endian(put_big_endian(start, bytes, 8), block, 4) : start;
    size_t shuffled = bytes - bytes % (8 * element);
    for (size_t done = 0; done < shuffled; done += block) {
        size_t length = size_min(block, shuffled - done);
        split_into_bit_planes(from + done, length / element, element, inner ? planes : to);
        if (inner) {
            length = compress_block(inner, planes, length, to + 4);
            to = put_big_endian(to, length, 4);
        }
        to += length;
    }
    memcpy(to, from + shuffled, bytes - shuffled);
    return (size_t)(to - start) + bytes - shuffled;
}
#endif

static size_t encode(int id, const unsigned *values, const uint8_t *from, size_t bytes, uint8_t *to)
{
#ifdef HAVE_LZF
    if (id == FILTER_LZF)
        return lzf_compress(from, (unsigned)bytes, to, (unsigned)room_for(bytes));
#endif
#ifdef HAVE_BLOSC
    if (id == FILTER_BLOSC)
        return (size_t)blosc_compress_ctx(5, 1, values[2], bytes, from, to, room_for(bytes),
                                          values[BLOSC_INNER] == BLOSC_INNER_LZ4 ? "lz4" : "zstd",
                                          0, 1);
#endif
#ifdef HAVE_ZSTD
    if (id == FILTER_ZSTD)
        return ZSTD_compress(to, room_for(bytes), from, bytes, 1);
#endif
#ifdef HAVE_LZ4
    if (id == FILTER_LZ4)
        return encode_lz4(values[0], from, bytes, to);
    if (id == FILTER_BITSHUFFLE)
        return encode_bitshuffle(values, from, bytes, to);
#endif
    (void)id, (void)values;
    memcpy(to, from, bytes);
    return bytes;
}

size_t encode_bitshuffle_lz4(size_t element, size_t block_elements, const void *pixels,
                             size_t bytes, uint8_t *chunk)
{
    const unsigned values[] = {0, 5, (unsigned)element, (unsigned)block_elements, INNER_LZ4};
    return encode(FILTER_BITSHUFFLE, values, pixels, bytes, chunk);
}

/* HDF5 gives a filter function no context. */
static bool skips_chunks;
static size_t chunks_seen;

static size_t run_filter(int id, unsigned flags, size_t count, const unsigned *values, size_t bytes,
                         size_t *capacity, void **buffer)
{
    if (flags & H5Z_FLAG_REVERSE || (skips_chunks && chunks_seen++ % 3 == 1))
        return 0;
    unsigned padded[FILTER_MAX_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        padded[i] = values[i];
    uint8_t *encoded = H5allocate_memory(room_for(bytes), false);
    size_t length = encode(id, padded, *buffer, bytes, encoded);
    H5free_memory(*buffer);
    *buffer = encoded;
    *capacity = room_for(bytes);
    return length;
}

#define FILTER_FUNCTION(name, id)                                                                  \
    static size_t name(unsigned flags, size_t count, const unsigned *values, size_t bytes,         \
                       size_t *capacity, void **buffer)                                            \
    {                                                                                              \
        return run_filter(id, flags, count, values, bytes, capacity, buffer);                      \
    }

FILTER_FUNCTION(filter_lzf, FILTER_LZF)
FILTER_FUNCTION(filter_blosc, FILTER_BLOSC)
FILTER_FUNCTION(filter_lz4, FILTER_LZ4)
FILTER_FUNCTION(filter_bitshuffle, FILTER_BITSHUFFLE)
FILTER_FUNCTION(filter_zstd, FILTER_ZSTD)

void encoders_begin(bool skipping)
{
    static const H5Z_class2_t classes[] = {
        {H5Z_CLASS_T_VERS, FILTER_LZF, 1, 1, "lzf", .filter = filter_lzf},
        {H5Z_CLASS_T_VERS, FILTER_BLOSC, 1, 1, "blosc", .filter = filter_blosc},
        {H5Z_CLASS_T_VERS, FILTER_LZ4, 1, 1, "lz4", .filter = filter_lz4},
        {H5Z_CLASS_T_VERS, FILTER_BITSHUFFLE, 1, 1, "bitshuffle", .filter = filter_bitshuffle},
        {H5Z_CLASS_T_VERS, FILTER_ZSTD, 1, 1, "zstd", .filter = filter_zstd},
    };
    skips_chunks = skipping;
    chunks_seen = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(classes); i++)
        H5Zregister(&classes[i]);
}

void encoders_end(void)
{
    const int ids[] = {FILTER_LZF, FILTER_BLOSC, FILTER_LZ4, FILTER_BITSHUFFLE, FILTER_ZSTD};
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
        H5Zunregister(ids[i]);
    codec_plugins_withdraw();
    codec_plugins_register();
}
