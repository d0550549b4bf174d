#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/byte_order.h"
#include "base/file.h"
#include "base/host.h"
#include "formats/source_formats.h"
#include "formats/zarr/zarr_store.h"
#include "io/locator.h"

enum { CHECKED_SHARDS = 4096, KEY_BYTES = 2 + 21 * LIMIT_DATASET_AXES };

struct zarr {
    struct source source;
    struct source_part part; /* the array's, less named axes of length 1 */
    int array_axes[LIMIT_DATASET_AXES];
    struct zarr_choice choice;

    /* Those whose index was found sound, by their number plus 1. */
    atomic_size_t checked[CHECKED_SHARDS];
};

static bool probe(const char *name)
{
    struct locator locator;
    struct error *error = locator_parse(name, &locator);
    bool is_store = !error && is_zarr_folder(locator.file);
    locator_release(&locator);
    error_free(error);
    return is_store;
}

/* An axis of length 1 has to stay where its chunks are longer, and then it counts one frame. */
static void drop_single_axes(struct zarr *own)
{
    const struct source_part *whole = &own->choice.array.part;
    const char *stated = own->choice.axes.letters;
    char *letters = own->source.letters;
    struct source_part *part = &own->part;
    int places[LIMIT_DATASET_AXES] = {0};
    bool has_times = false;
    *part = *whole;
    part->rank = 0;
    for (int axis = 0; axis < whole->rank; axis++) {
        bool is_single = *stated && whole->extents[axis] == 1 && !strchr("yx", stated[axis]);
        places[axis] = is_single && whole->chunk[axis] == 1 ? -1 : part->rank;
        if (places[axis] < 0)
            continue;
        has_times |= !is_single && stated[axis] == 't';
        letters[part->rank] = (char)(is_single ? 't' : *stated ? stated[axis] : '\0');
        part->extents[part->rank] = whole->extents[axis];
        part->chunk[part->rank] = whole->chunk[axis];
        own->array_axes[part->rank++] = axis;
    }
    for (int stored = 0, kept = 0; stored < whole->rank; stored++)
        if (places[whole->order[stored]] >= 0)
            part->order[kept++] = places[whole->order[stored]];
    own->source.scale = own->choice.axes.scale;
    if (has_times)
        return;
    own->source.scale.time_step = 0;
    if (strchr(letters, 't') && strchr(letters, 'z'))
        *strchr(letters, 'z') = 't';
}

static struct error *open_zarr(const struct source_request *request, struct input_log *log,
                               struct source **source)
{
    struct zarr *own = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    *source = &own->source;
    own->source.format = &zarr_format;
    struct error *error = zarr_choose(request->name, log, &own->choice);
    if (error)
        return error;
    own->source.name = strdup(own->choice.name);
    if (!own->source.name)
        return error_out_of_memory();
    drop_single_axes(own);
    size_t bytes = own->choice.array.chunk_bytes;
    if (part_must_decode(&own->part) && bytes > host_available_memory() / 2)
        return error_refused("%s: a chunk has %s, too much to decode in the free memory",
                             own->source.name, format_bytes(bytes).text);
    return source_set_only_part(*source, &own->part);
}

static void close_zarr(struct source *source)
{
    zarr_choice_release(&((struct zarr *)source)->choice);
    source_release(source);
    free(source);
}

/* Where a chunk is: in which file, and in which entry of its index. */
struct chunk_key {
    char text[KEY_BYTES];
    size_t file, entry;
};

static struct chunk_key key_of(const struct zarr *own, const size_t *corner)
{
    const struct zarr_array *array = &own->choice.array;
    size_t at[LIMIT_DATASET_AXES] = {0}, length = array->keys_have_prefix;
    for (int axis = 0; axis < own->part.rank; axis++)
        at[own->array_axes[axis]] = corner[axis];
    struct chunk_key key = {"c"};
    for (int axis = 0; axis < array->part.rank; axis++) {
        size_t extent = array->file_extents[axis];
        if (length)
            key.text[length++] = array->separator;
        length +=
            (size_t)snprintf(key.text + length, sizeof key.text - length, "%zu", at[axis] / extent);
        key.file = key.file * size_divide_up(array->part.extents[axis], extent) + at[axis] / extent;
        int inner = array->index_order[axis];
        size_t chunk = array->part.chunk[inner], shard = array->file_extents[inner];
        key.entry = key.entry * (shard / chunk) + at[inner] % shard / chunk;
    }
    return key;
}

static struct error *read_index(const struct chunk_place *place, void *data, size_t bytes,
                                size_t at)
{
    ptrdiff_t count = file_read_at(place->descriptor, data, bytes, at);
    if (count == (ptrdiff_t)bytes)
        return NULL;
    return count < 0 ? error_from_errno("cannot read") : error_failed("the file is truncated");
}

static struct error *check_index(const struct chunk_place *place, size_t bytes, size_t at)
{
    uint8_t *index = malloc(bytes);
    struct error *error = index ? read_index(place, index, bytes, at) : error_out_of_memory();
    struct coding coding = {index, bytes, index, bytes - CHECKSUM_BYTES};
    if (!error && codec_for(FILTER_CRC32C)->decode(NULL, NULL, coding))
        error = error_failed("the checksum of its index is wrong, so it is corrupt or truncated");
    free(index);
    return error;
}

static struct error *find_in_shard(struct zarr *own, const struct chunk_key *key, size_t size,
                                   struct chunk_place *place)
{
    const struct zarr_array *array = &own->choice.array;
    if (size < array->index_bytes)
        return error_failed("the file is truncated");
    size_t start = array->index_is_first ? 0 : size - array->index_bytes;
    atomic_size_t *checked = &own->checked[key->file % CHECKED_SHARDS];
    struct error *error = array->index_has_checksum && *checked != key->file + 1
                              ? check_index(place, array->index_bytes, start)
                              : NULL;
    uint8_t entry[ZARR_INDEX_ENTRY_BYTES];
    if (!error)
        error = read_index(place, entry, sizeof entry, start + key->entry * sizeof entry);
    if (error)
        return error;
    *checked = key->file + 1;
    uint64_t address = bytes_load(entry, sizeof address, array->index_is_big_endian);
    uint64_t bytes = bytes_load(entry + sizeof address, sizeof bytes, array->index_is_big_endian);
    if (address == UINT64_MAX && bytes == UINT64_MAX)
        return NULL;
    place->address = address;
    place->bytes = bytes;
    return bytes && size_add(address, bytes) <= size
               ? NULL
               : error_failed("its index points outside it, so it is corrupt or truncated");
}

/* A link that leads nowhere, as to a file that was never fetched, is a loss and no absence. */
static bool is_absent(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 && errno == ENOENT;
}

static struct error *locate_chunk(struct zarr *own, struct chunk_place *place)
{
    const struct zarr_array *array = &own->choice.array;
    struct chunk_key key = key_of(own, place->corner);
    char *path = text_format("%s/%s", own->choice.folder, key.text);
    size_t size = 0;
    struct error *error =
        path ? file_open_to_read(path, &place->descriptor, &size) : error_out_of_memory();
    if (error && path && is_absent(path) && is_folder(own->choice.folder)) {
        error_free(error);
        error = NULL;
    } else if (!error) {
        if (array->index_bytes || !size)
            error =
                size ? find_in_shard(own, &key, size, place) : error_failed("the file is empty");
        else
            place->bytes = size;
        if (!error && place->bytes > array->chunk_bytes && !part_must_decode(&own->part))
            error =
                error_failed("it has %zu bytes instead of %zu", place->bytes, array->chunk_bytes);
        error = error_add_context(error, "%s", path);
    }
    free(path);
    return error_as_failure(error);
}

static void put_back(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count)
{
    (void)source, (void)part;
    for (size_t i = 0; i < count; i++)
        if (places[i].descriptor >= 0)
            close(places[i].descriptor);
}

static struct error *locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct error *error = locate_chunk((struct zarr *)source, &places[i]);
        if (error) {
            put_back(source, part, places, i + 1);
            return error;
        }
    }
    return NULL;
}

static struct error *fill_box(struct source *source, size_t part, const struct part_box *box,
                              void *pixels)
{
    (void)part;
    size_t done = pixel_size(source->type), bytes = done;
    for (int axis = 0; axis < source->rank; axis++)
        bytes *= box->count[axis];
    memcpy(pixels, ((struct zarr *)source)->choice.array.fill, done);
    for (; done < bytes; done *= 2)
        memcpy((uint8_t *)pixels + done, pixels, size_min(done, bytes - done));
    return NULL;
}

const struct source_format zarr_format = {
    .probe = probe,
    .open = open_zarr,
    .close = close_zarr,
    .locate = locate,
    .put_back = put_back,
    .read = fill_box,
};
