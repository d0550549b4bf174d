#include "formats/hdf5/input/virtual.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/input/hyperslab.h"
#include "formats/hdf5/input/mapping_source.h"

enum { DEEPEST_NESTING = 8 };

/* A virtual dataset whose mappings are being gone through. */
struct resolver {
    struct array *array;
    size_t index;
    hid_t creation;
    struct name_list *files;
    int depth;
    bool is_whole_array; /* so that what comes before a loss can be kept */
    bool mappable;
};

static struct error *resolve(struct resolver resolver, bool *mapped);

static struct error *add_spans(struct array *array, size_t dataset, struct slices to,
                               struct slices from)
{
    size_t source_step = from.count == 1 ? 1 : from.stride;
    if (to.count == 0 || to.block == 0)
        return NULL;
    if (to.block == 1)
        return source_add_span(&array->source, (struct span){dataset, to.start, to.stride,
                                                             from.start, source_step, to.count});
    struct error *error = NULL;
    for (size_t i = 0; !error && i < to.count; i++)
        error =
            source_add_span(&array->source, (struct span){dataset, to.start + i * to.stride, 1,
                                                          from.start + i * to.block * source_step,
                                                          source_step, to.block});
    return error;
}

/* Cuts slices that are one block, or blocks of one, down to `length`. Returns the index after. */
static size_t keep_slices(struct slices *slices, size_t length)
{
    bool is_one_block = slices->count == 1;
    *(is_one_block ? &slices->block : &slices->count) = length;
    return slices->start + length * (is_one_block ? 1 : slices->stride);
}

/* Whether the array's last dataset, which is the mapping's, gives whole slices one by one. */
static bool gives_slices(const struct resolver *resolver, hid_t source_space, hid_t virtual_space,
                         struct slices *to, struct slices *from)
{
    const struct array *array = resolver->array;
    const struct dataset *whole = &array->datasets[resolver->index];
    const struct dataset *dataset = &array->datasets[array->dataset_count - 1];
    return dataset->part.rank == whole->part.rank && dataset->part.type == whole->part.type &&
           memcmp(dataset->part.extents + 1, whole->part.extents + 1,
                  (size_t)(dataset->part.rank - 1) * sizeof(size_t)) == 0 &&
           selects_slices(virtual_space, whole, to) &&
           selects_slices(source_space, dataset, from) && (from->count == 1 || from->block == 1);
}

static struct error *map_last_dataset(struct resolver *resolver, hid_t source_space,
                                      hid_t virtual_space)
{
    struct array *array = resolver->array;
    struct dataset *dataset = &array->datasets[array->dataset_count - 1];
    struct error *error = dataset->part.rank == array->datasets[resolver->index].part.rank - 1
                              ? dataset_add_axis(dataset)
                              : NULL;
    struct slices to, from;
    resolver->mappable = !error &&
                         gives_slices(resolver, source_space, virtual_space, &to, &from) &&
                         from.count * from.block == to.count * to.block;
    return resolver->mappable ? add_spans(array, array->dataset_count - 1, to, from) : error;
}

static struct error *blame_source(const struct resolver *resolver, struct error *error)
{
    return dataset_blame(&resolver->array->datasets[resolver->index],
                         error_add_context(error, "a source of this virtual dataset"));
}

/* The last file of a series that was aborted holds some of its frames. */
static struct error *keep_short_source(struct resolver *resolver, hid_t source_space,
                                       hid_t virtual_space)
{
    struct array *array = resolver->array;
    size_t index = array->dataset_count - 1, extent = array->datasets[index].part.extents[0];
    struct error *error = dataset_blame(
        &array->datasets[index], error_refused("it is smaller than the part that is mapped"));
    struct slices to, from;
    if (!resolver->is_whole_array ||
        !gives_slices(resolver, source_space, virtual_space, &to, &from) ||
        (to.count != 1 && to.block != 1))
        return error;
    size_t length =
        size_divide_up(extent - size_min(extent, from.start), from.count == 1 ? 1 : from.stride);
    keep_slices(&from, length);
    error = array_note_loss(array, keep_slices(&to, length), blame_source(resolver, error));
    return error || !resolver->mappable ? error : add_spans(array, index, to, from);
}

static struct error *check_source(struct resolver *resolver, const char *file, const char *path,
                                  hid_t source_space, hid_t virtual_space)
{
    struct array *array = resolver->array;
    struct source_validity *validity = &array->source.validity;
    size_t index = array->dataset_count, first_lattice = validity->filled_count;
    struct error *error = name_list_take(resolver->files, strdup(file));
    if (!error)
        error = array_add_dataset(array, file, path, resolver->files);
    bool mapped = false;
    if (!error && array->datasets[index].is_virtual)
        error = resolve(
            (struct resolver){array, index, .files = resolver->files, .depth = resolver->depth + 1},
            &mapped);
    if (error)
        return error;
    const struct dataset *source = &array->datasets[index],
                         *whole = &array->datasets[resolver->index];
    error = source->is_virtual
                ? move_filled(validity, first_lattice, source, source_space, whole, virtual_space)
                : note_filled(validity, whole, virtual_space);
    if (error)
        return error;
    if (!holds_selection(source, source_space, whole, virtual_space))
        return keep_short_source(resolver, source_space, virtual_space);
    return resolver->mappable ? map_last_dataset(resolver, source_space, virtual_space) : NULL;
}

static size_t first_slice(hid_t space)
{
    struct hyperslab slab = hyperslab_of(space);
    hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK];
    if (!slab.regular)
        H5Sget_select_bounds(space, low, high);
    return slab.regular ? slab.start[0] : low[0];
}

static struct error *check_block(struct resolver *resolver, size_t mapping, size_t block,
                                 hid_t source_space, hid_t virtual_space)
{
    struct array *array = resolver->array;
    size_t datasets = array->dataset_count, files = resolver->files->count,
           lattices = array->source.validity.filled_count;
    char *file = mapping_source_file(resolver->creation, mapping, block,
                                     array->datasets[resolver->index].data_file);
    char *path = mapping_source_path(resolver->creation, mapping, block);
    struct error *error = file && path
                              ? check_source(resolver, file, path, source_space, virtual_space)
                              : error_out_of_memory();
    free(path);
    free(file);
    error = blame_source(resolver, error);
    if (!error || !resolver->is_whole_array)
        return error;
    array_drop_datasets(array, datasets);
    name_list_shorten(resolver->files, files);
    array->source.validity.filled_count = lattices;
    return array_note_loss(array, first_slice(virtual_space), error);
}

/* An unlimited selection that is filled from a limited one has a numbered source for each block. */
static struct error *check_mapping(struct resolver *resolver, size_t mapping)
{
    hid_t source_space = H5Pget_virtual_srcspace(resolver->creation, mapping);
    hid_t virtual_space = H5Pget_virtual_vspace(resolver->creation, mapping);
    struct hyperslab to = hyperslab_of(virtual_space);
    int axis = to.unlimited_axis;
    struct error *error = NULL;
    if (axis < 0 || hyperslab_of(source_space).unlimited_axis >= 0) {
        error = check_block(resolver, mapping, 0, source_space, virtual_space);
    } else {
        size_t length = unlimited_length(&to, &resolver->array->datasets[resolver->index]);
        size_t block_count = size_max(size_divide_up(length, to.block[axis]), 1);
        to.count[axis] = 1;
        for (size_t block = 0; !error && block < block_count; block++) {
            H5Sselect_hyperslab(virtual_space, H5S_SELECT_SET, to.start, to.stride, to.count,
                                to.block);
            error = check_block(resolver, mapping, block, source_space, virtual_space);
            to.start[axis] += to.stride[axis];
        }
    }
    hdf5_close(source_space);
    hdf5_close(virtual_space);
    return error;
}

static struct error *check_mappings(struct resolver *resolver)
{
    size_t count = 0;
    H5Pget_virtual_count(resolver->creation, &count);
    struct error *error = NULL;
    for (size_t mapping = 0; !error && mapping < count; mapping++)
        error = check_mapping(resolver, mapping);
    return error;
}

/* Where mappings overlap the later one wins, which only the library knows of. */
static bool spans_are_disjoint(const struct array *array, size_t first_span, size_t extent)
{
    bool *taken = calloc(extent + 1, sizeof *taken);
    bool disjoint = taken != NULL;
    for (size_t i = first_span; disjoint && i < array->source.span_count; i++) {
        const struct span *span = &array->source.spans[i];
        for (size_t j = 0; disjoint && j < span->count; j++) {
            size_t index = size_min(span->first + j * span->step, extent);
            disjoint = index < extent && !taken[index];
            taken[index] = true;
        }
    }
    free(taken);
    return disjoint;
}

static struct error *resolve(struct resolver resolver, bool *mapped)
{
    struct array *array = resolver.array;
    if (resolver.depth > DEEPEST_NESTING)
        return error_refused("virtual datasets refer to each other in a loop");
    struct dataset *dataset = &array->datasets[resolver.index];
    struct error *error = dataset_open(dataset);
    if (error)
        return error;
    resolver.creation = H5Dget_create_plist(dataset->id);
    dataset_close(dataset);

    size_t dataset_count = array->dataset_count;
    size_t span_count = array->source.span_count;
    error = check_mappings(&resolver);
    hdf5_close(resolver.creation);
    *mapped =
        !error && resolver.mappable && array->source.span_count > span_count &&
        spans_are_disjoint(array, span_count, array->datasets[resolver.index].part.extents[0]);
    if (!*mapped) {
        array_drop_datasets(array, dataset_count);
        array->source.span_count = span_count;
    }
    return error;
}

struct error *virtual_resolve(struct array *array, size_t index, bool is_whole_array,
                              struct name_list *files, bool *mapped)
{
    return resolve((struct resolver){array, index, .files = files, .is_whole_array = is_whole_array,
                                     .mappable = is_whole_array},
                   mapped);
}
