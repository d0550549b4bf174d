/* What the series stage holds on one device. */
#ifndef SLABCORR_KERNELS_SERIES_STATE_H
#define SLABCORR_KERNELS_SERIES_STATE_H

#include "common/backend.h"
#include "series/every_math.h"

struct series_state {
    const struct series_share *share;
    const struct series_problem *problem;
    const struct kernel_site *site;
    size_t own_cells, own_parts, store_bytes;
    struct block store, sources, mask, weights, pixel_sums, cells, parts, takes, block_scales,
        slice;

    struct real_fft in_space, in_time;
    bool has_pieces; /* the length in time, for add_part_powers */
    struct block background, taper, fields, spectra, powers, runs;

    /* The sweep's. The lists are the host's copies: those that it takes, then those that it only
     * surveys. */
    struct series_sweep sweep;
    struct track_cell *cell_list;
    struct track_part *part_list;
    uint8_t *own_list, *take_list;
    struct frame_run *run_list;
    struct tracks taken, surveyed, sides;
    uint32_t stride;
    bool has_runs; /* and its sides are accumulated, and its squares transposed */
    size_t run_count;
    uint32_t waiting_fields; /* frames after `frames`, which are not yet transformed */
    uint32_t frames, digested, correlated[MAX_TIERS];
};

/* store.c. The first sets how many bytes the tracks get, once all else is reserved. */
void store_size(struct series_state *state);
size_t store_reach(const struct series_state *state, struct series_sweep sweep);
void store_begin(struct queue queue, struct series_state *state,
                 const struct series_arguments *call);
void store_copy_slice(struct queue queue, const struct series_state *state,
                      struct series_slice slice, void *values, bool restores);

/* intake.c */
struct error *intake_frames(struct queue queue, struct series_state *state,
                            const struct series_arguments *call);

/* collect.c */
struct error *collect_lags(struct queue queue, struct series_state *state,
                           const struct series_arguments *call);
void collect_products(struct queue queue, const struct series_state *state,
                      const struct series_arguments *call);

static inline size_t share_first_pixel(const struct series_share *share)
{
    return (size_t)share->first_row * (size_t)share->problem->frame.shape.size[AXIS_X];
}

static inline size_t share_pixels(const struct series_share *share)
{
    return (size_t)(share->end_row - share->first_row) *
           (size_t)share->problem->frame.shape.size[AXIS_X];
}

#endif
