#include "io/virtual.h"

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

/* Blocks of slices along the first axis. */
struct slices {
    size_t start, stride, count, block;
};

static struct error *resolve(struct resolver resolver, bool *mapped);

typedef ssize_t name_getter(hid_t creation, size_t mapping, char *name, size_t size);

/* In a mapping's names "%%" is a percent sign, and "%b" a counter, of which 0 is checked. */
static char *mapping_name(name_getter *get, hid_t creation, size_t mapping)
{
    ssize_t length = get(creation, mapping, NULL, 0);
    char *name = length >= 0 ? calloc(1, (size_t)length + 1) : NULL;
    if (!name)
        return NULL;
    get(creation, mapping, name, (size_t)length + 1);
    char *to = name;
    for (const char *from = name; *from; from++) {
        bool escape = from[0] == '%' && from[1];
        from += escape;
        *to++ = (char)(escape && *from == 'b' ? '0' : *from);
    }
    *to = '\0';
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

static bool is_unlimited(hid_t space)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0 ||
        H5Sget_regular_hyperslab(space, start, stride, count, block) < 0)
        return false;
    for (int axis = 0; axis < H5Sget_simple_extent_ndims(space); axis++)
        if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED)
            return true;
    return false;
}

static bool holds_selection(const struct source *source, hid_t source_space, hid_t virtual_space)
{
    if (H5Sget_select_type(source_space) == H5S_SEL_ALL) {
        size_t size = 1;
        for (int axis = 0; axis < source->rank; axis++)
            size = size_multiply(size, source->extents[axis]);
        return size >= (size_t)H5Sget_select_npoints(virtual_space);
    }
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (H5Sget_select_npoints(source_space) == 0)
        return true;
    if (H5Sget_simple_extent_ndims(source_space) != source->rank ||
        H5Sget_select_bounds(source_space, low, high) < 0)
        return false;
    for (int axis = 0; axis < source->rank; axis++)
        if (high[axis] >= source->extents[axis])
            return false;
    return true;
}

/* Whether the selection is whole along every axis of `source` but the first. */
static bool selects_slices(hid_t space, const struct source *source, struct slices *slices)
{
    *slices = (struct slices){0, 1, 1, source->extents[0]};
    if (H5Sget_select_type(space) == H5S_SEL_ALL)
        return true;
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0 ||
        H5Sget_regular_hyperslab(space, start, stride, count, block) < 0)
        return false;
    /* Blocks do not overlap, so selecting as many as there are is selecting all. */
    for (int axis = !source->added_axis; axis < source->rank - source->added_axis; axis++)
        if (start[axis] != 0 ||
            count[axis] * block[axis] != source->extents[axis + source->added_axis])
            return false;
    if (source->added_axis)
        return true;
    *slices = (struct slices){start[0], stride[0], count[0], block[0]};
    if (count[0] == 1 || stride[0] == block[0])
        *slices = (struct slices){start[0], 1, 1, count[0] * block[0]};
    return true;
}

static struct error *add_spans(struct array *array, size_t source, struct slices to,
                               struct slices from)
{
    size_t source_step = from.count == 1 ? 1 : from.stride;
    if (to.block == 1)
        return array_add_span(
            array, (struct span){source, to.start, to.stride, from.start, source_step, to.count});
    struct error *error = NULL;
    for (size_t i = 0; !error && i < to.count; i++)
        error = array_add_span(array, (struct span){source, to.start + i * to.stride, 1,
                                                    from.start + i * to.block * source_step,
                                                    source_step, to.block});
    return error;
}

/* The array's last source is the mapping's. */
static struct error *map_last_source(struct resolver *resolver, hid_t source_space,
                                     hid_t virtual_space)
{
    struct array *array = resolver->array;
    const struct source *whole = &array->sources[resolver->index];
    struct source *part = &array->sources[array->source_count - 1];
    struct error *error = part->rank == whole->rank - 1 ? source_add_axis(part) : NULL;
    struct slices to, from;
    resolver->mappable =
        !error && part->rank == whole->rank && part->type == whole->type &&
        memcmp(part->extents + 1, whole->extents + 1, (size_t)(part->rank - 1) * sizeof(size_t)) ==
            0 &&
        selects_slices(virtual_space, whole, &to) && selects_slices(source_space, part, &from) &&
        (from.count == 1 || from.block == 1) && from.count * from.block == to.count * to.block;
    return resolver->mappable ? add_spans(array, array->source_count - 1, to, from) : error;
}

static struct error *check_mapping(struct resolver *resolver, size_t mapping, const char *file,
                                   const char *path)
{
    struct array *array = resolver->array;
    size_t index = array->source_count;
    struct error *error = name_list_take(resolver->files, strdup(file));
    if (!error)
        error = array_add_source(array, file, path, resolver->files);
    if (error)
        return error;
    if (array->sources[index].is_virtual) {
        bool mapped = false;
        error = resolve(
            (struct resolver){array, index, .files = resolver->files, .depth = resolver->depth + 1},
            &mapped);
    }

    hid_t source_space = H5Pget_virtual_srcspace(resolver->creation, mapping);
    hid_t virtual_space = H5Pget_virtual_vspace(resolver->creation, mapping);
    /* An unlimited mapping takes its size from its sources, so they cannot be too short. */
    if (error || is_unlimited(virtual_space))
        resolver->mappable = false;
    else if (!holds_selection(&array->sources[index], source_space, virtual_space))
        error = source_blame(&array->sources[index],
                             error_refused("it is smaller than the part that is mapped"));
    else if (resolver->mappable)
        error = map_last_source(resolver, source_space, virtual_space);
    library_close(source_space);
    library_close(virtual_space);
    return error;
}

static struct error *check_mappings(struct resolver *resolver)
{
    size_t count = 0;
    H5Pget_virtual_count(resolver->creation, &count);
    struct error *error = NULL;
    for (size_t mapping = 0; !error && mapping < count; mapping++) {
        char *name = mapping_name(H5Pget_virtual_filename, resolver->creation, mapping);
        char *path = mapping_name(H5Pget_virtual_dsetname, resolver->creation, mapping);
        const char *own_file = resolver->array->sources[resolver->index].data_file;
        char *file = name ? find_source_file(own_file, name) : NULL;
        char *absolute_path = path ? library_child_path("/", path) : NULL;
        error = file && absolute_path ? check_mapping(resolver, mapping, file, absolute_path)
                                      : error_out_of_memory();
        free(name);
        free(path);
        free(file);
        free(absolute_path);
    }
    return error_add_context(error, "a source of this virtual dataset");
}

static struct error *resolve(struct resolver resolver, bool *mapped)
{
    struct array *array = resolver.array;
    if (resolver.depth > DEEPEST_NESTING)
        return error_refused("virtual datasets refer to each other in a loop");
    struct source *source = &array->sources[resolver.index];
    struct error *error = source_open(source);
    if (error)
        return error;
    resolver.creation = H5Dget_create_plist(source->dataset);
    source_close(source);

    size_t source_count = array->source_count;
    size_t span_count = array->span_count;
    error = check_mappings(&resolver);
    library_close(resolver.creation);
    *mapped = resolver.mappable && array->span_count > span_count;
    if (!*mapped) {
        array_drop_sources(array, source_count);
        array->span_count = span_count;
    }
    return source_blame(&array->sources[resolver.index], error);
}

struct error *virtual_resolve(struct array *array, size_t index, bool may_map,
                              struct name_list *files, bool *mapped)
{
    return resolve((struct resolver){array, index, .files = files, .mappable = may_map}, mapped);
}
