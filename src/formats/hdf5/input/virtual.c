#include "formats/hdf5/input/virtual.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { DEEPEST_NESTING = 8 };

/* A virtual dataset whose mappings are being gone through. */
struct resolver {
    struct array *array;
    size_t index;
    hid_t creation;
    struct name_list *files;
    int depth;
    bool mappable;
};

struct hyperslab {
    bool regular;       /* if not, the rest is unset */
    int unlimited_axis; /* or -1 */
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
};

/* Blocks of slices along the first axis. */
struct slices {
    size_t start, stride, count, block;
};

static struct error *resolve(struct resolver resolver, bool *mapped);

typedef ssize_t name_getter(hid_t creation, size_t mapping, char *name, size_t size);

/* In a mapping's names "%%" is a percent sign, and "%b" the number of a block. */
static char *mapping_name(name_getter *get, hid_t creation, size_t mapping, size_t block)
{
    ssize_t length = get(creation, mapping, NULL, 0);
    char *pattern = length >= 0 ? calloc(1, (size_t)length + 1) : NULL;
    char *name = NULL;
    size_t size = 0;
    FILE *stream = pattern ? open_memstream(&name, &size) : NULL;
    if (stream) {
        get(creation, mapping, pattern, (size_t)length + 1);
        for (const char *from = pattern; *from; from++) {
            bool escape = from[0] == '%' && from[1];
            from += escape;
            if (escape && *from == 'b')
                fprintf(stream, "%zu", block);
            else
                fputc(*from, stream);
        }
        fclose(stream);
    }
    free(pattern);
    return name;
}

/* Looks where HDF5 does: as named if absolute, under HDF5_VDS_PREFIX, beside the virtual dataset's
 * file, then in the working folder. Gives the place beside the file if it is nowhere. */
static char *find_source_file(const char *virtual_file, const char *name)
{
    if (strcmp(name, ".") == 0)
        return strdup(virtual_file);
    if (name[0] == '/' && file_exists(name))
        return strdup(name);
    const char *relative = name[0] == '/' ? path_base_name(name) : name;
    char *resolved = realpath(virtual_file, NULL);
    char *beside = path_folder(virtual_file);
    char *beside_target = path_folder(resolved ? resolved : virtual_file);
    const char *folders[] = {getenv("HDF5_VDS_PREFIX"), beside, ".", beside_target};
    char *found = NULL;
    for (size_t i = 0; !found && i < ARRAY_LENGTH(folders); i++) {
        found = folders[i] ? path_join(folders[i], relative) : NULL;
        if (found && !file_exists(found)) {
            free(found);
            found = NULL;
        }
    }
    if (!found && beside)
        found = path_join(beside, name);
    free(resolved);
    free(beside);
    free(beside_target);
    return found;
}

static struct hyperslab hyperslab_of(hid_t space)
{
    struct hyperslab slab = {.unlimited_axis = -1};
    slab.regular =
        H5Sget_select_type(space) == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0 &&
        H5Sget_regular_hyperslab(space, slab.start, slab.stride, slab.count, slab.block) >= 0;
    for (int axis = 0; slab.regular && axis < H5Sget_simple_extent_ndims(space); axis++)
        if (slab.count[axis] == H5S_UNLIMITED || slab.block[axis] == H5S_UNLIMITED)
            slab.unlimited_axis = axis;
    return slab;
}

/* How many indices of its unlimited axis a selection has in a dataset as it is now. */
static size_t unlimited_length(const struct hyperslab *slab, const struct dataset *dataset)
{
    int axis = slab->unlimited_axis;
    size_t extent =
        axis < dataset->part.rank ? dataset->part.extents[axis + dataset->part.added_axis] : 0;
    size_t reach = extent - size_min(extent, slab->start[axis]);
    if (slab->block[axis] == H5S_UNLIMITED)
        return reach;
    return reach / slab->stride[axis] * slab->block[axis] +
           size_min(reach % slab->stride[axis], slab->block[axis]);
}

/* With unlimited mappings the longest source sets the whole's size, so others can fall short. */
static bool holds_selection(const struct dataset *dataset, hid_t source_space,
                            const struct dataset *whole, hid_t virtual_space)
{
    struct hyperslab from = hyperslab_of(source_space);
    struct hyperslab to = hyperslab_of(virtual_space);
    if (from.unlimited_axis >= 0 && to.unlimited_axis >= 0) {
        bool holds = unlimited_length(&from, dataset) >= unlimited_length(&to, whole);
        for (int axis = 0; holds && axis < dataset->part.rank; axis++)
            holds =
                axis == from.unlimited_axis ||
                from.start[axis] + (from.count[axis] - 1) * from.stride[axis] + from.block[axis] <=
                    dataset->part.extents[axis];
        return holds;
    }
    if (H5Sget_select_type(source_space) == H5S_SEL_ALL) {
        size_t size = 1;
        for (int axis = 0; axis < dataset->part.rank; axis++)
            size = size_multiply(size, dataset->part.extents[axis]);
        return size >= (size_t)H5Sget_select_npoints(virtual_space);
    }
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (H5Sget_select_npoints(source_space) == 0)
        return true;
    if (H5Sget_simple_extent_ndims(source_space) != dataset->part.rank ||
        H5Sget_select_bounds(source_space, low, high) < 0)
        return false;
    for (int axis = 0; axis < dataset->part.rank; axis++)
        if (high[axis] >= dataset->part.extents[axis])
            return false;
    return true;
}

/* Whether the selection is whole along every axis of `dataset` but the first. */
static bool selects_slices(hid_t space, const struct dataset *dataset, struct slices *slices)
{
    *slices = (struct slices){0, 1, 1, dataset->part.extents[0]};
    if (H5Sget_select_type(space) == H5S_SEL_ALL)
        return true;
    struct hyperslab slab = hyperslab_of(space);
    if (!slab.regular || slab.unlimited_axis >= !dataset->part.added_axis)
        return false;
    /* Blocks do not overlap, so selecting as many as there are is selecting all. */
    for (int axis = !dataset->part.added_axis; axis < dataset->part.rank - dataset->part.added_axis;
         axis++)
        if (slab.start[axis] != 0 || slab.count[axis] * slab.block[axis] !=
                                         dataset->part.extents[axis + dataset->part.added_axis])
            return false;
    if (dataset->part.added_axis)
        return true;
    size_t length =
        slab.unlimited_axis == 0 ? unlimited_length(&slab, dataset) : slab.count[0] * slab.block[0];
    *slices = (struct slices){slab.start[0], 1, 1, length};
    if (slab.count[0] == 1 || slab.stride[0] == slab.block[0])
        return true;
    *slices = (struct slices){slab.start[0], slab.stride[0], length / slab.block[0], slab.block[0]};
    return length % slab.block[0] == 0;
}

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

/* The array's last dataset is the mapping's. */
static struct error *map_last_dataset(struct resolver *resolver, hid_t source_space,
                                      hid_t virtual_space)
{
    struct array *array = resolver->array;
    const struct dataset *whole = &array->datasets[resolver->index];
    struct dataset *dataset = &array->datasets[array->dataset_count - 1];
    struct error *error =
        dataset->part.rank == whole->part.rank - 1 ? dataset_add_axis(dataset) : NULL;
    struct slices to, from;
    resolver->mappable =
        !error && dataset->part.rank == whole->part.rank &&
        dataset->part.type == whole->part.type &&
        memcmp(dataset->part.extents + 1, whole->part.extents + 1,
               (size_t)(dataset->part.rank - 1) * sizeof(size_t)) == 0 &&
        selects_slices(virtual_space, whole, &to) && selects_slices(source_space, dataset, &from) &&
        (from.count == 1 || from.block == 1) && from.count * from.block == to.count * to.block;
    return resolver->mappable ? add_spans(array, array->dataset_count - 1, to, from) : error;
}

static struct error *check_source(struct resolver *resolver, const char *file, const char *path,
                                  hid_t source_space, hid_t virtual_space)
{
    struct array *array = resolver->array;
    size_t index = array->dataset_count;
    struct error *error = name_list_take(resolver->files, strdup(file));
    if (!error)
        error = array_add_dataset(array, file, path, resolver->files);
    if (error)
        return error;
    if (array->datasets[index].is_virtual) {
        bool mapped = false;
        error = resolve(
            (struct resolver){array, index, .files = resolver->files, .depth = resolver->depth + 1},
            &mapped);
    }
    if (error)
        return error;
    if (!holds_selection(&array->datasets[index], source_space, &array->datasets[resolver->index],
                         virtual_space))
        return dataset_blame(&array->datasets[index],
                             error_refused("it is smaller than the part that is mapped"));
    return resolver->mappable ? map_last_dataset(resolver, source_space, virtual_space) : NULL;
}

static struct error *check_block(struct resolver *resolver, size_t mapping, size_t block,
                                 hid_t source_space, hid_t virtual_space)
{
    char *name = mapping_name(H5Pget_virtual_filename, resolver->creation, mapping, block);
    char *path = mapping_name(H5Pget_virtual_dsetname, resolver->creation, mapping, block);
    const char *own_file = resolver->array->datasets[resolver->index].data_file;
    char *file = name ? find_source_file(own_file, name) : NULL;
    char *absolute_path = path ? hdf5_child_path("/", path) : NULL;
    struct error *error = file && absolute_path ? check_source(resolver, file, absolute_path,
                                                               source_space, virtual_space)
                                                : error_out_of_memory();
    free(name);
    free(path);
    free(file);
    free(absolute_path);
    return error;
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
    return error_add_context(error, "a source of this virtual dataset");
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
    return dataset_blame(&array->datasets[resolver.index], error);
}

struct error *virtual_resolve(struct array *array, size_t index, bool may_map,
                              struct name_list *files, bool *mapped)
{
    return resolve((struct resolver){array, index, .files = files, .mappable = may_map}, mapped);
}
