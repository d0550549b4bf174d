/* What the metadata of a Zarr array says, in version 2 or 3. */
#ifndef SLABCORR_FORMATS_ZARR_ZARR_ARRAY_H
#define SLABCORR_FORMATS_ZARR_ZARR_ARRAY_H

#include <jansson.h>

#include "io/source.h"

struct zarr_array {
    struct source_part part; /* in a sharded array, its chunks are those within the shards */
    uint8_t fill[sizeof(double)];
    size_t chunk_bytes;

    char separator;
    bool keys_have_prefix;
    size_t file_extents[LIMIT_DATASET_AXES]; /* of a shard, or else of a chunk */

    /* A shard's index has a place and a size for each of its chunks. */
    size_t index_bytes; /* 0 unless there are shards */
    int index_order[LIMIT_DATASET_AXES];
    bool index_is_first, index_is_big_endian, index_has_checksum;
};

enum { ZARR_INDEX_ENTRY_BYTES = 16 };

/* Gives NULL and a refusal for what is not JSON. */
struct error *zarr_parse(const char *text, json_t **metadata);

struct error *zarr_array_read(const json_t *metadata, struct zarr_array *array);

/* "" for any other value. */
static inline const char *json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
