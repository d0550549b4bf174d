/* What a sweep leaves, once it has had all frames. */
#include "gram/gram.h"
#include "series/state.h"

static void put_runs(struct queue queue, struct series_state *state, struct every_call *call)
{
    for (uint32_t frame = 0; frame < call->frames; frame++) {
        if (state->sweep.verdicts[frame] != FRAME_IS_LIVE)
            continue;
        if (call->run_count == 0 || state->run_list[call->run_count - 1].end != frame)
            state->run_list[call->run_count++].first = frame;
        state->run_list[call->run_count - 1].end = frame + 1;
    }
    queue.run->put(queue, state->runs.base, state->run_list, call->run_count * sizeof *call->runs);
}

static struct error *add_powers_in_groups(struct queue queue, const struct series_state *state,
                                          struct every_call call)
{
    const struct real_fft *fft = &state->in_time;
    const struct track_part *parts = state->part_list + call.collect.first_part,
                            *last = parts + call.collect.part_count - 1;
    size_t end = (size_t)(last->first_cell + last->cell_count) * CELL;
    struct error *error = NULL;
    for (call.first_column = (size_t)parts->first_cell * CELL; !error && call.first_column < end;
         call.first_column += fft->group) {
        call.column_count = size_min(fft->group, end - call.first_column);
        call.first_part = state->cell_list[call.first_column / CELL].part;
        size_t part_count =
            state->cell_list[(call.first_column + call.column_count - 1) / CELL].part + 1 -
            call.first_part;
        queue.run->load_all_columns(
            queue, &call, size_divide_up(call.column_count, CELL) * thread_indices(call.length));
        error = queue.run->transform_real(queue, fft, FFT_FORWARD, call.fields, call.spectra,
                                          call.column_count);
        queue.run->add_powers(queue, &call, part_count * thread_indices(call.length / 2 + 1));
    }
    return error;
}

/* Of no more parts than a group has fields. */
static struct error *transform_parts(struct queue queue, const struct series_state *state,
                                     struct every_call call)
{
    const struct real_fft *fft = &state->in_time;
    struct error *error = NULL;
    queue.run->clear(queue, call.powers,
                     call.collect.part_count * fft->spectrum_stride * sizeof *call.powers);
    if (state->has_pieces)
        queue.run->add_part_powers(queue, &call);
    else
        error = add_powers_in_groups(queue, state, call);
    if (!error)
        error = queue.run->transform_real(queue, fft, FFT_BACKWARD, call.fields, call.powers,
                                          call.collect.part_count);
    queue.run->collect_every_lags(queue, &call,
                                  call.collect.part_count * thread_indices(call.collect.lag_count));
    return error;
}

static struct error *collect_every(struct queue queue, struct series_state *state,
                                   struct collect_call all)
{
    const struct real_fft *fft = &state->in_time;
    struct every_call call = {all,
                              state->problem->lags.frames,
                              (uint32_t)fft->shape.size[AXIS_X],
                              .fields = block_at(&state->fields, 0),
                              .spectra = block_at(&state->spectra, 0),
                              .powers = block_at(&state->powers, 0),
                              .field_stride = fft->field_stride,
                              .spectrum_stride = fft->spectrum_stride,
                              .runs = block_at(&state->runs, 0)};
    if (!state->has_runs) {
        put_runs(queue, state, &call);
        call.collect.first_part = 0;
        call.collect.part_count = state->taken.part_count;
        queue.run->accumulate_sides(queue, &call, cell_indices(call.collect.part_count));
        queue.run->transpose_squares(queue, &state->taken,
                                     state->taken.cell_count *
                                         state->taken.layout.tiers[0].capacity / CELL);
        state->run_count = call.run_count;
        state->has_runs = true;
    }
    call.run_count = state->run_count;
    call.are_counts = state->problem->limbs == 1 && !all.are_spectra;
    struct error *error = NULL;
    for (size_t done = 0; !error && done < all.part_count; done += fft->group) {
        call.collect.first_part = all.first_part + done;
        call.collect.part_count = size_min(fft->group, all.part_count - done);
        error = transform_parts(queue, state, call);
    }
    return error;
}

struct error *collect_lags(struct queue queue, struct series_state *state,
                           const struct series_arguments *call)
{
    struct collect_call own = {state->taken,
                               state->sides,
                               state->problem->lags.count,
                               state->problem->background != NULL,
                               .first_result = call->first,
                               .results = (double *)call->results};
    for (size_t i = 0; i < state->taken.part_count; i++) {
        own.first_part += state->part_list[i].part < call->first;
        own.part_count += state->part_list[i].part - call->first < call->count;
    }
    if (state->problem->lags.is_every)
        return collect_every(queue, state, own);
    queue.run->collect_lags(queue, &own, cell_indices(own.part_count * own.lag_count));
    return NULL;
}

/* Floats are rounded once for each part, so that the devices' shares do not matter. */
void collect_products(struct queue queue, const struct series_state *state,
                      const struct series_arguments *call)
{
    const struct tracks *tracks = &state->taken;
    struct gram_call gram = {.cell_bytes = tracks->layout.bytes,
                             .rows = series_blocks(state->problem),
                             .are_counts = !state->sweep.holds_floats,
                             .sums = call->results};
    for (size_t i = 0; i < tracks->part_count; i++) {
        const struct track_part *part = &state->part_list[i];
        if (part->region != call->first)
            continue;
        if (gram.cell_count == 0)
            gram.cells = cell_at(tracks, part->first_cell) + tracks->layout.blocks.offset;
        gram.cell_count += part->cell_count;
        if (gram.are_counts && i + 1 < tracks->part_count && part[1].region == part->region)
            continue;
        queue.run->add_gram(queue, &gram);
        gram.cell_count = 0;
    }
}
