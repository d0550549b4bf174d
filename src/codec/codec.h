/* Decoders for the filters of chunks, under HDF5's numbers for them. They run on many threads. All
 * input is untrusted. */
#ifndef SLABCORR_CODEC_CODEC_H
#define SLABCORR_CODEC_CODEC_H

#include "base/encoded_block.h"

enum filter_id {
    FILTER_GZIP = 1,
    FILTER_SHUFFLE = 2,
    FILTER_FLETCHER32 = 3,
    FILTER_LZF = 32000,
    FILTER_BLOSC = 32001,
    FILTER_LZ4 = 32004,
    FILTER_BITSHUFFLE = 32008,
    FILTER_ZSTD = 32015,

    /* Zarr's, past the last of HDF5's numbers. HDF5's gzip has zlib's wrapping, not gzip's. */
    FILTER_GZIP_FILE = 1 << 16,
    FILTER_CRC32C,
};

enum { FILTER_MAX_VALUES = 8, CHECKSUM_BYTES = 4 };

struct filter {
    int id;
    unsigned values[FILTER_MAX_VALUES]; /* 0 where the file gives none */
};

/* A buffer that only grows. */
struct scratch {
    uint8_t *bytes;
    size_t capacity;
};

/* NULL if memory ran out. Growing drops the contents. */
uint8_t *scratch_get(struct scratch *scratch, size_t bytes);

/* What one thread keeps between chunks. Starts zeroed. */
struct codec_context {
    void *deflate, *zstd;
    struct scratch block;
};

void codec_context_release(struct codec_context *context);

struct coding {
    const uint8_t *input;
    size_t input_bytes;
    uint8_t *output;
    size_t output_bytes; /* exactly as many as the decoded data has */
};

/* Returns NULL, or what is wrong with the input. */
typedef const char *codec_decoder(const struct filter *filter, struct codec_context *context,
                                  struct coding coding);

struct block_walk {
    struct coding rest;
    size_t block_bytes, tail_bytes;
};

/* How the host prepares a codec's chunks for a device: it goes through their blocks without
 * decoding them, and touches no output. */
struct device_codec {
    /* The one for a filter with these values, on elements of this size. */
    enum device_decoder (*decoder)(const struct filter *filter, size_t element);

    /* Returns how many blocks there are, or 0 if the header is corrupt. */
    size_t (*walk_begin)(struct block_walk *walk, struct coding chunk, size_t element);

    /* Returns false if the chunk ends too soon. */
    bool (*walk_next)(struct block_walk *walk, struct coding *block);
};

struct codec {
    int id;
    const char *name;
    bool compresses;
    codec_decoder *decode;

    /* For HDF5's own reads, which do not say how large a chunk is. 0 if it cannot be told. */
    size_t (*decoded_bytes)(const struct filter *filter, const uint8_t *input, size_t bytes);

    const struct device_codec *on_device; /* or NULL */
};

/* Those in this build; ends on a row without a name. */
extern const struct codec codecs[];
const struct codec *codec_for(int id);

#endif
