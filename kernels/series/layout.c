#include "series/tracks.h"

#define SLICE_BYTES (2 * MEBIBYTE)

static struct ring add_ring(struct cell_layout *layout, enum pixel_type type, size_t rows)
{
    struct ring ring = {layout->bytes, (uint32_t)rows, (uint32_t)pixel_size(type), type};
    layout->bytes += rows * CELL * ring.value_bytes;
    return ring;
}

static enum pixel_type column_type(const struct series_problem *problem, enum track_role role)
{
    if (role == TRACK_SIDES || problem->gains)
        return PIXEL_F64;
    return problem->background ? PIXEL_F32 : problem->frame.type;
}

struct cell_layout layout_of(const struct series_problem *problem, enum track_role role,
                             uint32_t stride)
{
    const struct lag_scheme *lags = &problem->lags;
    bool has_lags = role == TRACK_LAGS || role == TRACK_SIDES,
         streams = has_lags && !lags->is_every;
    bool holds_counts = role == TRACK_LAGS && series_holds_counts(problem);
    enum pixel_type type = column_type(problem, role);
    /* Every lag transposes the frames where they lie, before two-time reads its blocks. */
    bool frames_are_blocks =
        streams && holds_counts && problem->block_frames == 1 && type == PIXEL_U8;
    size_t reach = size_round_up(lags->most, TIER_FOLD)
                   << int_min(lags->levels - 1, TIER_LEVELS - 1);
    struct cell_layout layout = {
        .sum_rows = streams ? lags->count : 0,
        .history = streams ? (uint32_t)size_min(size_round_up(reach, GROUP_ROWS), 1U << 31) : 0,
        .tier_count = streams ? int_divide_up(lags->levels, TIER_LEVELS) : 1};
    add_ring(&layout, PIXEL_F64, layout.sum_rows);
    size_t pending = frames_are_blocks || (has_lags && lags->is_every)
                         ? size_round_up(lags->frames, GROUP_ROWS)
                         : stride;
    for (int tier = 0; tier < layout.tier_count; tier++) {
        size_t all = size_round_up(lags->frames >> (TIER_LEVELS * tier), GROUP_ROWS);
        layout.tiers[tier] =
            add_ring(&layout, tier ? PIXEL_F64 : type, size_min(layout.history + pending, all));
        /* Less than a group is left over when the tier before hands its rows on. */
        pending = size_round_up(GROUP_ROWS - GROUP_ROWS / TIER_FOLD +
                                    (tier ? pending : stride) / TIER_FOLD,
                                GROUP_ROWS);
    }
    if (frames_are_blocks) {
        layout.blocks = layout.tiers[0];
    } else if (holds_counts || role == TRACK_FLOATS) {
        layout.open_block = add_ring(&layout, PIXEL_F64, 1);
        layout.blocks =
            add_ring(&layout, holds_counts ? PIXEL_U8 : PIXEL_F32, series_blocks(problem));
    }
    return layout;
}

struct series_slice series_slice(const struct series_problem *problem, bool pixels_only,
                                 size_t index)
{
    const size_t counts[SLICE_NONE] = {problem->cell_count,
                                       size_divide_up(problem->part_count, PARTS_PER_SIDE),
                                       shape_volume(problem->frame.shape)};
    const size_t sizes[SLICE_NONE] = {layout_of(problem, TRACK_LAGS, GROUP_ROWS).bytes,
                                      layout_of(problem, TRACK_SIDES, GROUP_ROWS).bytes,
                                      sizeof(double)};
    size_t offset = 0;
    for (enum slice_content content = pixels_only ? SLICE_OF_PIXELS : SLICE_OF_CELLS;
         content < SLICE_NONE; content++) {
        size_t each = size_max(SLICE_BYTES / sizes[content], 1),
               slices = size_divide_up(counts[content], each);
        if (index < slices) {
            size_t first = index * each, count = size_min(each, counts[content] - first);
            return (struct series_slice){content, first, count, offset + first * sizes[content],
                                         count * sizes[content]};
        }
        index -= slices;
        offset = size_add(offset, size_multiply(counts[content], sizes[content]));
    }
    return (struct series_slice){SLICE_NONE, .offset = offset};
}

size_t series_slice_bytes(const struct series_problem *problem, bool pixels_only)
{
    struct series_slice slice = series_slice(problem, pixels_only, 0);
    size_t most = 0;
    for (size_t i = 1; slice.content != SLICE_NONE; slice = series_slice(problem, pixels_only, i++))
        most = size_max(most, slice.bytes);
    return most;
}

size_t series_least_bytes(const struct series_problem *problem)
{
    size_t cells = 0, bytes = layout_of(problem, TRACK_LAGS, GROUP_ROWS).bytes;
    for (size_t i = 0; i < problem->part_count; i++)
        cells = size_max(cells, problem->parts[i].cell_count);
    if (problem->block_frames)
        bytes = size_max(bytes, layout_of(problem, TRACK_FLOATS, GROUP_ROWS).bytes);
    return size_add(size_multiply(cells, bytes), layout_of(problem, TRACK_SIDES, GROUP_ROWS).bytes);
}
