#include "formats/hdf5/input/hyperslab.h"

struct hyperslab hyperslab_of(hid_t space)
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

size_t unlimited_length(const struct hyperslab *slab, const struct dataset *dataset)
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
bool holds_selection(const struct dataset *dataset, hid_t source_space, const struct dataset *whole,
                     hid_t virtual_space)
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

bool selects_slices(hid_t space, const struct dataset *dataset, struct slices *slices)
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

static struct error *add_lattice(struct source_validity *validity, struct lattice lattice)
{
    struct error *error = list_grow(&validity->filled, validity->filled_count, sizeof lattice);
    if (!error)
        validity->filled[validity->filled_count++] = lattice;
    return error;
}

/* Returns false, and all of the dataset, for a selection that is no lattice. */
static bool lattice_of(hid_t space, const struct dataset *dataset, struct lattice *lattice)
{
    const struct source_part *part = &dataset->part;
    struct hyperslab slab = hyperslab_of(space);
    *lattice = (struct lattice){0};
    for (int axis = 0; axis < part->rank; axis++) {
        int own = axis - part->added_axis;
        struct lattice_axis *to = &lattice->axes[axis];
        *to = (struct lattice_axis){0, 1, 1, part->extents[axis]};
        if (slab.regular && own >= 0)
            *to = (struct lattice_axis){slab.start[own], slab.stride[own], slab.count[own],
                                        slab.block[own]};
        if (to->count == 1 || to->stride == to->block)
            *to = (struct lattice_axis){to->start, 1, 1, size_multiply(to->count, to->block)};
    }
    return slab.regular || H5Sget_select_type(space) == H5S_SEL_ALL;
}

struct error *note_filled(struct source_validity *validity, const struct dataset *whole,
                          hid_t virtual_space)
{
    struct lattice lattice;
    if (lattice_of(virtual_space, whole, &lattice))
        return add_lattice(validity, lattice);
    int added = whole->part.added_axis, rank = whole->part.rank - added;
    struct error *error = NULL;
    for (hssize_t i = 0; !error && i < H5Sget_select_hyper_nblocks(virtual_space); i++) {
        hsize_t corners[2 * H5S_MAX_RANK] = {0};
        H5Sget_select_hyper_blocklist(virtual_space, (hsize_t)i, 1, corners);
        for (int axis = 0; axis < rank; axis++)
            lattice.axes[added + axis] = (struct lattice_axis){
                corners[axis], 1, 1, corners[rank + axis] + 1 - corners[axis]};
        error = add_lattice(validity, lattice);
    }
    return error;
}

/* `to` itself, where the mapping is not a plain shift. */
static struct lattice_axis moved_axis(struct lattice_axis inner, struct lattice_axis from,
                                      struct lattice_axis to, size_t source_extent)
{
    if (from.count != 1 || to.count != 1 || from.block != to.block)
        return to;
    if (inner.count > 1) {
        inner.start += to.start;
        return from.start == 0 && from.block == source_extent ? inner : to;
    }
    size_t start = size_max(inner.start, from.start);
    size_t end = size_min(size_add(inner.start, inner.block), size_add(from.start, from.block));
    return (struct lattice_axis){start - from.start + to.start, 1, 1, end - size_min(end, start)};
}

struct error *move_filled(struct source_validity *validity, size_t first,
                          const struct dataset *source, hid_t source_space,
                          const struct dataset *whole, hid_t virtual_space)
{
    struct lattice from, to;
    if (!lattice_of(source_space, source, &from) || !lattice_of(virtual_space, whole, &to)) {
        validity->filled_count = first;
        return note_filled(validity, whole, virtual_space);
    }
    for (size_t i = first; i < validity->filled_count; i++) {
        struct lattice moved = to;
        for (int inner = source->part.rank - 1, outer = whole->part.rank - 1;
             inner >= 0 && outer >= 0; inner--, outer--)
            moved.axes[outer] = moved_axis(validity->filled[i].axes[inner], from.axes[inner],
                                           to.axes[outer], source->part.extents[inner]);
        validity->filled[i] = moved;
    }
    return NULL;
}
