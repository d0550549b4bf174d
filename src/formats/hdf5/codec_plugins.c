#include "formats/hdf5/codec_plugins.h"

#include <hdf5.h>

#include "codec/codec.h"

static size_t decode_for_library(int id, unsigned flags, size_t value_count, const unsigned *values,
                                 size_t bytes, size_t *capacity, void **buffer)
{
    const struct codec *codec = codec_for(id);
    struct filter filter = {.id = id};
    for (size_t i = 0; i < value_count && i < FILTER_MAX_VALUES; i++)
        filter.values[i] = values[i];
    size_t decoded = flags & H5Z_FLAG_REVERSE ? codec->decoded_bytes(&filter, *buffer, bytes) : 0;
    void *output = decoded > 0 && decoded <= UINT32_MAX ? H5allocate_memory(decoded, false) : NULL;
    if (!output)
        return 0;

    struct codec_context context = {0};
    const char *fault =
        codec->decode(&filter, &context, (struct coding){*buffer, bytes, output, decoded});
    codec_context_release(&context);
    H5free_memory(fault ? output : *buffer);
    if (fault)
        return 0;
    *buffer = output;
    *capacity = decoded;
    return decoded;
}

/* HDF5 does not tell a filter function which filter it is serving. */
#define FILTER_FUNCTION(name, id)                                                                  \
    static size_t name(unsigned flags, size_t value_count, const unsigned *values, size_t bytes,   \
                       size_t *capacity, void **buffer)                                            \
    {                                                                                              \
        return decode_for_library(id, flags, value_count, values, bytes, capacity, buffer);        \
    }

FILTER_FUNCTION(filter_lzf, FILTER_LZF)
FILTER_FUNCTION(filter_blosc, FILTER_BLOSC)
FILTER_FUNCTION(filter_lz4, FILTER_LZ4)
FILTER_FUNCTION(filter_bitshuffle, FILTER_BITSHUFFLE)
FILTER_FUNCTION(filter_zstd, FILTER_ZSTD)

static struct {
    H5Z_func_t function;
    int id;
    bool is_lent;
} filters[] = {
    {filter_lzf, FILTER_LZF},   {filter_blosc, FILTER_BLOSC},
    {filter_lz4, FILTER_LZ4},   {filter_bitshuffle, FILTER_BITSHUFFLE},
    {filter_zstd, FILTER_ZSTD},
};

static bool are_registered;

void codec_plugins_register(void)
{
    for (size_t i = 0; !are_registered && i < ARRAY_LENGTH(filters); i++) {
        const struct codec *codec = codec_for(filters[i].id);
        unsigned abilities = 0;
        if (codec && H5Zget_filter_info(filters[i].id, &abilities) < 0)
            filters[i].is_lent = H5Zregister(&(H5Z_class2_t){.version = H5Z_CLASS_T_VERS,
                                                             .id = filters[i].id,
                                                             .decoder_present = 1,
                                                             .name = codec->name,
                                                             .filter = filters[i].function}) >= 0;
    }
    are_registered = true;
}

void codec_plugins_withdraw(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(filters); i++)
        if (filters[i].is_lent)
            filters[i].is_lent = H5Zunregister(filters[i].id) < 0;
    are_registered = false;
}
