#include "formats/zarr/zarr_array.h"

#include <stdlib.h>
#include <string.h>

#include "base/byte_order.h"
#include "base/text.h"
#include "formats/npy/npy_header.h"

#define LARGEST_EXTENT 0x1p53

/* Python writes NaN and infinities bare, which JSON does not allow. Free it. */
static char *quote_bare_numbers(const char *text)
{
    char *quoted = calloc(2, strlen(text) + 1), *to = quoted;
    for (bool is_in_string = false; quoted && *text;) {
        size_t sign = *text == '-', length = 0;
        if (!is_in_string)
            length = starts_with(text, "NaN")               ? strlen("NaN")
                     : starts_with(text + sign, "Infinity") ? sign + strlen("Infinity")
                                                            : 0;
        if (length) {
            to += snprintf(to, length + 3, "\"%.*s\"", (int)length, text);
            text += length;
            continue;
        }
        is_in_string ^= *text == '"';
        if (*text == '\\' && text[1])
            *to++ = *text++;
        *to++ = *text++;
    }
    return quoted;
}

struct error *zarr_parse(const char *text, json_t **metadata)
{
    json_error_t problem;
    char *quoted = quote_bare_numbers(text);
    if (!quoted)
        return error_out_of_memory();
    /* A fill value may be too large for the library's integers. */
    *metadata = json_loads(quoted, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    free(quoted);
    return *metadata
               ? NULL
               : error_refused("it is not valid JSON, at line %d: %s", problem.line, problem.text);
}

static bool is(const json_t *object, const char *key, const char *value)
{
    return strcmp(json_text(object, key), value) == 0;
}

static struct error *read_numbers(const json_t *object, const char *key, int rank, double least,
                                  size_t *numbers)
{
    const json_t *list = json_object_get(object, key);
    bool is_valid = json_is_array(list) && json_array_size(list) == (size_t)rank;
    for (int i = 0; is_valid && i < rank; i++) {
        const json_t *entry = json_array_get(list, (size_t)i);
        double number = json_number_value(entry);
        is_valid = json_is_number(entry) && number >= least && number <= LARGEST_EXTENT &&
                   number == floor(number);
        numbers[i] = is_valid ? (size_t)number : 0;
    }
    return is_valid ? NULL : error_refused("its %s is not valid", key);
}

/* Of version 2 or 3, which has numcodecs' names after a prefix. */
static struct error *add_filter(struct pipeline *pipeline, const char *name, const json_t *settings)
{
    static const struct {
        const char *name, *package;
        int id;
    } known[] = {{"blosc", "libblosc-dev", FILTER_BLOSC},
                 {"zstd", "libzstd-dev", FILTER_ZSTD},
                 {"gzip", "libdeflate-dev", FILTER_GZIP_FILE},
                 {"zlib", "libdeflate-dev", FILTER_GZIP},
                 {"crc32c", "libisal-dev", FILTER_CRC32C},
                 {"fletcher32", "", FILTER_FLETCHER32},
                 {"shuffle", "", FILTER_SHUFFLE}};
    const char *own = starts_with(name, "numcodecs.") ? strchr(name, '.') + 1 : name;
    size_t row = 0;
    while (row < ARRAY_LENGTH(known) && strcmp(known[row].name, own) != 0)
        row++;
    if (row == ARRAY_LENGTH(known) || is(settings, "location", "start"))
        return error_refused("its codec '%s' cannot be read; save it with Blosc, zstd, gzip or "
                             "none, and no filter",
                             name);
    if (!codec_for(known[row].id))
        return error_refused("this build lacks the codec '%s'; install %s, then configure and "
                             "build slabcorr again",
                             name, known[row].package);
    if (pipeline->count == PIPELINE_MAX_FILTERS)
        return error_refused("it has more than %d codecs", PIPELINE_MAX_FILTERS);
    const json_t *element = json_object_get(settings, "elementsize");
    pipeline->filters[pipeline->count++] = (struct filter){
        known[row].id,
        {element ? (unsigned)fmin(fmax(json_number_value(element), 1), UINT16_MAX) : 4}};
    return pipeline_is_built_in(pipeline)
               ? NULL
               : error_refused("its codec '%s' follows another that compresses; use one", name);
}

static struct error *read_version_2(const json_t *metadata, struct zarr_array *array)
{
    struct source_part *part = &array->part;
    const json_t *filters = json_object_get(metadata, "filters");
    const json_t *compressor = json_object_get(metadata, "compressor");
    if (json_is_array(json_object_get(metadata, "dtype")))
        return error_refused("its elements are records; save one field as an array");
    struct error *error = numpy_type_read(json_text(metadata, "dtype"), part);
    if (!error)
        error = read_numbers(metadata, "chunks", part->rank, 1, part->chunk);
    for (size_t i = 0; !error && i < json_array_size(filters); i++)
        error = add_filter(&part->pipeline, json_text(json_array_get(filters, i), "id"),
                           json_array_get(filters, i));
    if (!error && compressor && !json_is_null(compressor))
        error = add_filter(&part->pipeline, json_text(compressor, "id"), compressor);
    if (is(metadata, "order", "F"))
        part_set_fortran_order(part);
    memcpy(array->file_extents, part->chunk, sizeof part->chunk);
    array->separator = is(metadata, "dimension_separator", "/") ? '/' : '.';
    return error;
}

/* An extension is a name, or an object with a name and a configuration. */
static const char *name_of(const json_t *extension)
{
    return json_is_string(extension) ? json_string_value(extension) : json_text(extension, "name");
}

static const json_t *settings_of(const json_t *extension)
{
    return json_object_get(extension, "configuration");
}

static struct error *transpose(struct source_part *part, const json_t *settings)
{
    size_t places[LIMIT_DATASET_AXES];
    int before[LIMIT_DATASET_AXES];
    unsigned seen = 0;
    memcpy(before, part->order, sizeof before);
    struct error *error = read_numbers(settings, "order", part->rank, 0, places);
    for (int i = 0; !error && i < part->rank; i++) {
        if (places[i] >= (size_t)part->rank || seen >> places[i] & 1)
            return error_refused("its order is not valid");
        seen |= 1U << places[i];
        part->order[i] = before[places[i]];
    }
    return error;
}

/* Its chunks have the axes in the order that they have reached it in. */
static struct error *read_shards(const json_t *settings, struct zarr_array *array)
{
    struct source_part *part = &array->part;
    size_t extents[LIMIT_DATASET_AXES];
    struct error *error = read_numbers(settings, "chunk_shape", part->rank, 1, extents);
    array->index_bytes = ZARR_INDEX_ENTRY_BYTES;
    for (int i = 0; !error && i < part->rank; i++) {
        int axis = array->index_order[i] = part->order[i];
        if (part->chunk[axis] % extents[i] != 0)
            return error_refused("its chunks do not divide its shards");
        array->index_bytes = size_multiply(array->index_bytes, part->chunk[axis] / extents[i]);
        part->chunk[axis] = extents[i];
    }
    const json_t *codecs_of_index = json_object_get(settings, "index_codecs");
    struct pipeline pipeline = {0};
    for (size_t i = 0; !error && i < json_array_size(codecs_of_index); i++) {
        const json_t *codec = json_array_get(codecs_of_index, i);
        if (i == 0 && strcmp(name_of(codec), "bytes") == 0)
            array->index_is_big_endian = is(settings_of(codec), "endian", "big");
        else if (i == 1 && strcmp(name_of(codec), "crc32c") == 0)
            error = add_filter(&pipeline, name_of(codec), NULL);
        else
            error =
                error_refused("the codec '%s' of its shards' index cannot be read", name_of(codec));
    }
    array->index_has_checksum = pipeline.count > 0;
    array->index_bytes = size_add(array->index_bytes, pipeline.count ? CHECKSUM_BYTES : 0);
    array->index_is_first = is(settings, "index_location", "start");
    return error || array->index_bytes <= LIMIT_METADATA_BYTES
               ? error
               : error_refused("the index of a shard may have at most %s",
                               format_bytes(LIMIT_METADATA_BYTES).text);
}

static struct error *read_codecs(const json_t *list, struct zarr_array *array)
{
    struct source_part *part = &array->part;
    struct error *error = NULL;
    bool has_bytes = false;
    for (size_t i = 0; !error && i < json_array_size(list);) {
        const json_t *codec = json_array_get(list, i++), *settings = settings_of(codec);
        const char *name = name_of(codec);
        if (!has_bytes && strcmp(name, "transpose") == 0) {
            error = transpose(part, settings);
        } else if (!has_bytes && strcmp(name, "bytes") == 0) {
            has_bytes = true;
            part->swapped =
                is(settings, "endian", "big") != HOST_IS_BIG_ENDIAN && pixel_size(part->type) > 1;
        } else if (has_bytes || strcmp(name, "sharding_indexed") != 0) {
            error = add_filter(&part->pipeline, name, settings);
        } else if (array->index_bytes || i < json_array_size(list) || part->pipeline.count) {
            error = error_refused("its codec 'sharding_indexed' cannot be read within another, or "
                                  "before a compressor; compress the chunks within the shards");
        } else {
            error = read_shards(settings, array);
            list = json_object_get(settings, "codecs");
            i = 0;
        }
    }
    return error || has_bytes ? error : error_refused("its codecs lack 'bytes'");
}

static struct error *read_version_3(const json_t *metadata, struct zarr_array *array)
{
    struct source_part *part = &array->part;
    const char *type = name_of(json_object_get(metadata, "data_type"));
    part->type = PIXEL_U8;
    while (part->type < PIXEL_TYPE_COUNT && strcmp(type, "bool") != 0 &&
           strcmp(type, pixel_type_name(part->type)) != 0)
        part->type++;
    if (part->type == PIXEL_TYPE_COUNT)
        return error_refused("its type, '%s', is no integer of 8 to 64 bits and no float of 16 to "
                             "64",
                             type);
    const json_t *grid = json_object_get(metadata, "chunk_grid");
    const json_t *keys = json_object_get(metadata, "chunk_key_encoding");
    const json_t *transformer =
        json_array_get(json_object_get(metadata, "storage_transformers"), 0);
    array->keys_have_prefix = strcmp(name_of(keys), "default") == 0;
    if (strcmp(name_of(grid), "regular") != 0)
        return error_refused("its chunk grid '%s' cannot be read; use a regular one",
                             name_of(grid));
    if (!array->keys_have_prefix && strcmp(name_of(keys), "v2") != 0)
        return error_refused("its chunk key encoding '%s' cannot be read", name_of(keys));
    if (transformer)
        return error_refused("its storage transformer '%s' cannot be read", name_of(transformer));
    array->separator = *json_text(settings_of(keys), "separator");
    if (array->separator != '.' && array->separator != '/')
        array->separator = array->keys_have_prefix ? '/' : '.';
    struct error *error =
        read_numbers(settings_of(grid), "chunk_shape", part->rank, 1, part->chunk);
    memcpy(array->file_extents, part->chunk, sizeof part->chunk);
    return error ? error : read_codecs(json_object_get(metadata, "codecs"), array);
}

/* Text is NaN, Infinity, -Infinity, or a float's bits in hexadecimal. */
static struct error *read_fill(const json_t *metadata, struct zarr_array *array)
{
    const json_t *fill = json_object_get(metadata, "fill_value");
    const char *text = json_text(metadata, "fill_value");
    enum pixel_type type = array->part.type;
    double value = json_is_true(fill) ? 1 : json_number_value(fill), stored = 0;
    char *end = NULL;
    if (starts_with(text, "0x")) {
        bytes_store(array->fill, pixel_size(type), HOST_IS_BIG_ENDIAN, strtoull(text, &end, 16));
    } else {
        pixel_store(&stored, type, 0, *text ? strtod(text, &end) : value);
        memcpy(array->fill, &stored, sizeof stored);
    }
    return end && *end ? error_refused("its fill_value is not valid") : NULL;
}

struct error *zarr_array_read(const json_t *metadata, struct zarr_array *array)
{
    *array = (struct zarr_array){.part.chunked = true};
    struct source_part *part = &array->part;
    double version = json_number_value(json_object_get(metadata, "zarr_format"));
    if (version != 2 && version != 3)
        return error_refused("it has version %g of the Zarr format; 2 and 3 can be read", version);
    size_t extents[LIMIT_DATASET_AXES];
    int rank = (int)size_min(json_array_size(json_object_get(metadata, "shape")), INT16_MAX);
    struct error *error =
        rank <= LIMIT_DATASET_AXES ? read_numbers(metadata, "shape", rank, 0, extents) : NULL;
    if (!error)
        error = part_set_extents(part, rank, extents);
    if (!error)
        error = (version == 2 ? read_version_2 : read_version_3)(metadata, array);
    if (error)
        return error;
    array->chunk_bytes = pixel_size(part->type);
    for (int axis = 0; axis < part->rank; axis++)
        array->chunk_bytes = size_multiply(array->chunk_bytes, part->chunk[axis]);
    return array->chunk_bytes > INT64_MAX ? error_refused("its chunks are too large")
                                          : read_fill(metadata, array);
}
