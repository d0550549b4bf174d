/* Frames go into tier 0, and are digested and correlated a stride at a time. */
#include "series/counts_math.h"
#include "series/intake_math.h"
#include "series/state.h"

static void digest(struct queue queue, struct series_state *state,
                   const struct series_arguments *call)
{
    const struct series_problem *problem = state->problem;
    ptrdiff_t start = ((ptrdiff_t)state->digested - (ptrdiff_t)call->first) *
                      (ptrdiff_t)problem->region_count * problem->limbs;
    struct digest_call own = {state->taken,
                              state->sides,
                              state->digested,
                              state->frames - state->digested,
                              block_at(&state->weights, 0),
                              problem->background != NULL,
                              problem->region_count,
                              problem->limbs,
                              state->sweep.surveys && call->sums ? call->sums + start : NULL,
                              state->sweep.surveys && call->magnitudes ? call->magnitudes + start
                                                                       : NULL,
                              problem->block_frames,
                              series_blocks(problem),
                              block_at(&state->block_scales, 0),
                              call->overflows};
    state->digested = state->frames;
    if (own.tracks.layout.open_block.capacity)
        queue.run->hold_all_blocks(queue, &own, cell_indices(own.tracks.cell_count));
    if (own.sides.cell_count)
        queue.run->sum_parts(queue, &own, thread_indices(own.tracks.part_count * own.count));
    own.tracks = state->surveyed;
    own.sides.cell_count = 0;
    queue.run->sum_parts(queue, &own, thread_indices(own.tracks.part_count * own.count));
}

static void correlate(struct queue queue, struct series_state *state)
{
    bool is_last = state->frames == state->problem->lags.frames;
    uint32_t rows = state->frames;
    for (int tier = 0; tier < state->taken.layout.tier_count; tier++, rows /= TIER_FOLD) {
        rows = is_last ? rows : rows / GROUP_ROWS * GROUP_ROWS;
        struct tier_call call = {state->taken, state->problem->lags, tier, state->correlated[tier],
                                 rows};
        state->correlated[tier] = rows;
        if (call.first == call.end || !call.tracks.layout.sum_rows)
            continue;
        struct tier_calls calls = {call, call};
        calls.sides.tracks = state->sides;
        calls.sides.are_sides = true;
        size_t cells = cell_indices(call.tracks.cell_count);
        if (suits_counts(&call))
            queue.run->correlate_all_counts(queue, &call, cells);
        queue.run->correlate_tiers(queue, &calls,
                                   cell_indices(state->sides.cell_count) +
                                       (suits_counts(&call) ? 0 : cells));
    }
}

static uint32_t rows_before_wrap(const struct tracks *tracks, uint32_t row)
{
    uint32_t capacity = tracks->layout.tiers[0].capacity;
    return capacity - row % capacity;
}

static struct frames_call later_frames(struct frames_call frames, size_t skipped)
{
    frames.frames =
        (const char *)frames.frames + skipped * frames.frame_values * pixel_size(frames.type);
    frames.first += (uint32_t)skipped;
    frames.count -= (uint32_t)skipped;
    return frames;
}

static void gather_tracks(struct queue queue, const struct gather_call *call)
{
    size_t count = cell_indices(call->tracks.cell_count);
    if (call->frames.are_plain_counts && call->frames.type == call->tracks.layout.tiers[0].type)
        queue.run->gather_all_counts(queue, call, count);
    else
        queue.run->gather_cells(queue, call, count);
}

static void take_rows(struct queue queue, struct series_state *state,
                      const struct series_arguments *call, struct frames_call frames)
{
    const uint32_t *lone = state->problem->lone_frequencies;
    while (frames.count > 0) {
        uint32_t room = state->correlated[0] + state->stride - state->frames;
        struct gather_call gather = {
            frames, state->taken, block_at(&state->sources, 0), {lone[0], lone[1]}};
        gather.frames.count =
            (uint32_t)size_min(size_min(frames.count, room),
                               size_min(rows_before_wrap(&state->taken, frames.first),
                                        rows_before_wrap(&state->surveyed, frames.first)));
        gather_tracks(queue, &gather);
        gather.tracks = state->surveyed;
        gather_tracks(queue, &gather);
        frames = later_frames(frames, gather.frames.count);
        state->frames = frames.first;
        if (gather.frames.count == room ||
            (call->ends_window && state->frames == call->first + call->count)) {
            digest(queue, state, call);
            correlate(queue, state);
        }
    }
}

static struct error *transform_fields(struct queue queue, struct series_state *state,
                                      const struct series_arguments *call)
{
    const struct real_fft *fft = &state->in_space;
    struct error *error = queue.run->transform_real(queue, fft, FFT_FORWARD, state->fields.base,
                                                    state->spectra.base, state->waiting_fields);
    take_rows(queue, state, call,
              (struct frames_call){state->spectra.base, PIXEL_F32, 2 * fft->spectrum_stride, 0,
                                   state->frames, state->waiting_fields, NULL,
                                   block_at(&state->weights, 0)});
    state->waiting_fields = 0;
    return error;
}

/* A GPU takes as long for part of a group as for all of it, so a group may span batches. */
static struct error *take_spectra(struct queue queue, struct series_state *state,
                                  const struct series_arguments *call, struct frames_call frames)
{
    const struct real_fft *fft = &state->in_space;
    struct error *error = NULL;
    while (!error && frames.count > 0) {
        struct field_call load = {
            frames, block_at(&state->background, 0), block_at(&state->taper, 0),
            (float *)state->fields.base + state->waiting_fields * fft->field_stride,
            fft->field_stride};
        load.frames.count = (uint32_t)size_min(frames.count, fft->group - state->waiting_fields);
        queue.run->load_fields(queue, &load, field_indices(&load.frames));
        state->waiting_fields += load.frames.count;
        frames = later_frames(frames, load.frames.count);
        if (state->waiting_fields == fft->group || (call->ends_window && frames.count == 0))
            error = transform_fields(queue, state, call);
    }
    return error;
}

static bool are_plain_counts(const struct series_state *state, const struct series_arguments *call)
{
    bool are_plain = pixel_is_integer(state->problem->frame.type) && !state->problem->gains &&
                     !call->is_unreadable;
    for (size_t i = call->first; are_plain && i < call->first + call->count; i++)
        are_plain = !state->sweep.verdicts[i] || state->sweep.verdicts[i] == FRAME_IS_LIVE;
    return are_plain;
}

/* The CPU is faster when it goes along each frame. */
static void add_to_pixel_sums(struct queue queue, const struct pixel_sums_call *call)
{
    const struct frames_call *in = &call->frames;
    size_t places = (in->frame_values | call->pixel_count | (call->first_pixel - in->first_pixel)) *
                    pixel_size(in->type);
    if (in->are_plain_counts && queue.run != &cpu_backend &&
        (places | (uintptr_t)in->frames) % sizeof(uint32_t) == 0)
        queue.run->sum_all_words(
            queue, call,
            thread_indices(call->pixel_count * pixel_size(in->type) / sizeof(uint32_t)));
    else
        queue.run->sum_all_pixels(queue, call, thread_indices(call->pixel_count));
}

struct error *intake_frames(struct queue queue, struct series_state *state,
                            const struct series_arguments *call)
{
    const struct series_problem *problem = state->problem;
    bool may_be_invalid = !pixel_is_integer(problem->frame.type);
    struct frames_call frames = {call->is_unreadable ? NULL : call->frames,
                                 problem->frame.type,
                                 shape_volume(call->pixels.shape),
                                 shape_index(problem->frame.shape, call->pixels.corner),
                                 (uint32_t)call->first,
                                 (uint32_t)call->count,
                                 block_at(&state->mask, 0),
                                 block_at(&state->weights, 0),
                                 call->votes,
                                 are_plain_counts(state, call)};
    if (call->is_unreadable || (may_be_invalid && state->sweep.surveys))
        queue.run->judge_frames(queue, &frames, call->count);
    frames.frames = call->frames;
    struct pixel_sums_call sums = {frames, share_first_pixel(state->share),
                                   share_pixels(state->share), problem->gains != NULL,
                                   block_at(&state->pixel_sums, 0)};
    if (state->sweep.surveys && (may_be_invalid || !problem->background))
        add_to_pixel_sums(queue, &sums);
    if (problem->background)
        return take_spectra(queue, state, call, frames);
    take_rows(queue, state, call, frames);
    return NULL;
}
