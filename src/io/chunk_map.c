#include "io/chunk_map.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/host.h"

#define NOT_IN_MAPPING UINT64_MAX

/* Shedding interrupts every thread, so short spans share one. */
#define MIN_SHED_BYTES (16 * MEBIBYTE)

/* A page's size over that of its entry in a page table. Older kernels keep the tables of pages that
 * were shed. */
enum { BYTES_PER_TABLE_BYTE = 512 };

static void find_corner(const struct source_part *part, size_t number, size_t *corner)
{
    for (int axis = part->rank - 1; axis >= 0; axis--) {
        size_t chunks = size_divide_up(part->extents[axis], part->chunk[axis]);
        corner[axis] = number % chunks * part->chunk[axis];
        number /= chunks;
    }
}

/* An ordinary read will meet an error again, and report it. */
static bool locate(const struct chunk_map *map, struct chunk_place *places, size_t count)
{
    struct error *error = source_locate(map->source, 0, places, count);
    bool located = !error;
    error_free(error);
    return located;
}

/* If the first and last chunks are in one file, the others are likely to be. */
static bool open_file(struct chunk_map *map)
{
    struct chunk_place *ends = map->ends;
    find_corner(map->source->parts[0], map->table_bytes / sizeof *map->addresses - 1,
                ends[1].corner);
    if (!locate(map, ends, ARRAY_LENGTH(map->ends)))
        return false;
    if (ends[0].descriptor == ends[1].descriptor && file_map_open(&map->file, ends[0].descriptor))
        return true;
    source_put_back(map->source, 0, ends, ARRAY_LENGTH(map->ends));
    return false;
}

struct chunk_map *chunk_map_create(struct source *source, size_t span_frames, size_t span_bytes,
                                   size_t most_bytes)
{
    const struct source_part *part = source->parts[0];
    if (source->part_count > 1 || part->access != ACCESS_FILE || part->pipeline.count > 0)
        return NULL;
    struct chunk_map *map = calloc(1, sizeof *map);
    if (!map)
        return NULL;
    map->source = source;
    map->frames_between_sheds = span_frames * size_divide_up(MIN_SHED_BYTES, span_bytes);
    map->chunk_bytes = pixel_size(part->type);
    map->table_bytes = sizeof *map->addresses;
    for (int axis = 0; axis < part->rank; axis++) {
        map->chunk_bytes = size_multiply(map->chunk_bytes, part->chunk[axis]);
        map->table_bytes =
            size_multiply(map->table_bytes, size_divide_up(part->extents[axis], part->chunk[axis]));
    }
    if (open_file(map)) {
        /* Reads under way may straddle two spans. */
        size_t resident = size_min(size_multiply(2, span_bytes), map->file.size);
        if (resident + map->file.size / BYTES_PER_TABLE_BYTE <= most_bytes)
            map->addresses = host_map(map->table_bytes);
    }
    if (map->addresses)
        return map;
    chunk_map_destroy(map);
    return NULL;
}

void chunk_map_destroy(struct chunk_map *map)
{
    if (!map)
        return;
    host_unmap((void *)map->addresses, map->table_bytes);
    if (map->file.bytes) {
        file_map_close(&map->file);
        source_put_back(map->source, 0, map->ends, ARRAY_LENGTH(map->ends));
    }
    free(map);
}

static uint64_t table_entry(const struct chunk_map *map, const struct chunk_place *place)
{
    bool whole = place->descriptor == map->file.descriptor && place->bytes >= map->chunk_bytes &&
                 place->address < map->file.size &&
                 map->chunk_bytes <= map->file.size - place->address;
    return whole ? place->address + 1 : NOT_IN_MAPPING;
}

bool chunk_map_locate(struct chunk_map *map, const size_t *numbers, size_t count,
                      uint64_t *addresses)
{
    struct chunk_place places[CHUNK_MAP_AT_ONCE];
    size_t unknown = 0;
    for (size_t i = 0; i < count; i++) {
        addresses[i] = map->addresses[numbers[i]];
        if (addresses[i] == 0)
            find_corner(map->source->parts[0], numbers[i], places[unknown++].corner);
    }
    if (unknown > 0 && !locate(map, places, unknown))
        return false;
    bool found = true;
    for (size_t i = 0, next = 0; i < count; i++) {
        if (addresses[i] == 0)
            map->addresses[numbers[i]] = addresses[i] = table_entry(map, &places[next++]);
        found = found && addresses[i] != NOT_IN_MAPPING;
        addresses[i]--;
    }
    if (unknown > 0)
        source_put_back(map->source, 0, places, unknown);
    return found;
}

void chunk_map_count_frames(struct chunk_map *map, size_t count)
{
    size_t before = atomic_fetch_add(&map->frames_read, count);
    if (before / map->frames_between_sheds == (before + count) / map->frames_between_sheds)
        return;
    file_map_shed(&map->file);
    madvise((void *)map->addresses, map->table_bytes, MADV_DONTNEED);
}
