#include "io/chunk_map.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/host.h"
#include "formats/hdf5/input/probe_driver.h"

#define NOT_IN_MAPPING UINT64_MAX

/* Shedding interrupts every thread, so short spans share one. */
#define MIN_SHED_BYTES (16 * MEBIBYTE)

/* A page's size over that of its entry in a page table. Older kernels keep the tables of pages that
 * were shed. */
enum { BYTES_PER_TABLE_BYTE = 512 };

static bool open_file(struct chunk_map *map)
{
    hdf5_lock();
    struct error *error = array_borrow(map->array, 0);
    hdf5_unlock();
    if (error) {
        /* The first read will meet it again, and report it. */
        error_free(error);
        return false;
    }
    if (file_map_open(&map->file, map->array->sources->descriptor))
        return true;
    array_put_back(map->array, 0);
    return false;
}

struct chunk_map *chunk_map_create(struct array *array, size_t span_frames, size_t span_bytes,
                                   size_t most_bytes)
{
    const struct dataset *source = array->sources;
    if (array->source_count > 1 || source->access == ACCESS_LIBRARY || source->pipeline.count > 0)
        return NULL;
    struct chunk_map *map = calloc(1, sizeof *map);
    if (!map)
        return NULL;
    map->array = array;
    map->frames_between_sheds = span_frames * size_divide_up(MIN_SHED_BYTES, span_bytes);
    map->chunk_bytes = pixel_size(source->type);
    map->table_bytes = sizeof *map->addresses;
    for (int axis = 0; axis < source->rank; axis++) {
        map->chunk_bytes = size_multiply(map->chunk_bytes, source->chunk[axis]);
        map->table_bytes = size_multiply(
            map->table_bytes, size_divide_up(source->extents[axis], source->chunk[axis]));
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
        array_put_back(map->array, 0);
    }
    free(map);
}

/* Needs the library's lock. */
static uint64_t look_up(const struct chunk_map *map, size_t number)
{
    const struct dataset *source = map->array->sources;
    hsize_t corner[LIMIT_DATASET_AXES];
    for (int axis = source->rank - 1; axis >= 0; axis--) {
        size_t chunks = size_divide_up(source->extents[axis], source->chunk[axis]);
        corner[axis] = number % chunks * source->chunk[axis];
        number /= chunks;
    }
    struct chunk_place place = {source->address, map->chunk_bytes, 0};
    if (source->access == ACCESS_CHUNKS)
        place = probe_chunk(source->dataset, corner + source->added_axis);
    bool whole = place.bytes >= map->chunk_bytes && place.address < map->file.size &&
                 map->chunk_bytes <= map->file.size - place.address;
    return whole ? place.address : NOT_IN_MAPPING;
}

bool chunk_map_locate(struct chunk_map *map, const size_t *numbers, size_t count,
                      uint64_t *addresses)
{
    bool locked = false, found = true;
    for (size_t i = 0; found && i < count; i++) {
        _Atomic uint64_t *known = &map->addresses[numbers[i]];
        if (!locked && *known == 0) {
            hdf5_lock();
            locked = true;
        }
        addresses[i] = *known;
        if (addresses[i] == 0 && locked)
            *known = addresses[i] = look_up(map, numbers[i]);
        /* It is 0 if another thread has just shed it. */
        found = addresses[i] != 0 && addresses[i] != NOT_IN_MAPPING;
    }
    if (locked)
        hdf5_unlock();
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
