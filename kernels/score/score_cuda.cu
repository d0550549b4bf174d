#include <utility>

#include "score/score_cuda.cuh"
#include "score/wide.h"

namespace
{

struct score_state {
    const kernel_site *site;
    score_tiling tiling;
    f64_cuda f64;
    wide_path wide;
    block mask, pattern, spectrum, square_spectrum, f32_spectrum, tile_covers, window_covers;
    block f32_tiles, f64_count, f64_list;
};

// Between its transforms a thread of the f32 kernel holds a row, so a warp reads down a column.
void transpose(complex_float *square, int side)
{
    for (int y = 0; y < side; y++)
        for (int x = 0; x < y; x++)
            std::swap(square[y * side + x], square[x * side + y]);
}

error *open_f32(score_state *state, size_t tile_count)
{
    score_tiling &tiling = state->tiling;
    const kernel_site *site = state->site;
    int side = tiling.tile.size[AXIS_X];
    transpose(tiling.f32_spectrum, side);
    arena_reserve_constant(site->arena, &state->f32_spectrum, tiling.f32_spectrum,
                           shape_volume(tiling.tile) * sizeof(complex_float));
    arena_reserve_constant(site->arena, &state->tile_covers, tiling.tile_covers,
                           shape_volume(tiling.tiles) * sizeof(tile_cover));
    arena_reserve(site->arena, &state->f32_tiles, site->stream_count,
                  tile_count * sizeof(f32_tile));
    arena_reserve(site->arena, &state->f64_count, site->stream_count, sizeof(unsigned));
    arena_reserve(site->arena, &state->f64_list, site->stream_count, tile_count * sizeof(unsigned));
    error *error = f32_correlate_prepare(tiling);
    return error ? error : f32_normalise_prepare(tiling);
}

error *open_score(void *opaque, const void *opaque_problem, const kernel_site *site)
{
    auto *state = static_cast<score_state *>(opaque);
    const auto *problem = static_cast<const score_problem *>(opaque_problem);
    score_tiling &tiling = state->tiling;
    state->site = site;
    f32_sides sides{};
    error *error = f32_correlate_sides(&sides);
    if (!error)
        error = score_tiling_create(&tiling, problem, sides, site);
    if (error)
        return error;

    size_t tile_count = site->capacity * shape_volume(tiling.tiles);
    if (tile_count > INT32_MAX)
        return error_refused("a batch of %zu frames has too many tiles; lower --batch",
                             site->capacity);
    size_t spectrum_bytes = shape_volume(tiling.tile) * sizeof(complex_double);
    arena_reserve_constant(site->arena, &state->mask, problem->frame.mask,
                           shape_volume(problem->frame.shape));
    arena_reserve_constant(site->arena, &state->pattern, problem->pattern.pixels,
                           shape_volume(problem->pattern.shape) * sizeof(double));
    arena_reserve_constant(site->arena, &state->spectrum, tiling.spectrum, spectrum_bytes);
    arena_reserve_constant(site->arena, &state->square_spectrum, tiling.square_spectrum,
                           spectrum_bytes);
    arena_reserve_constant(site->arena, &state->window_covers, tiling.window_covers,
                           shape_volume(tiling.map) * COVER_PLANES * sizeof(float));
    error = f64_cuda_open(&state->f64, &tiling, site);
    if (!error && tiling.unit_pattern)
        return wide_open(&state->wide, &tiling, site);
    return error || !tiling.f32_spectrum ? error : open_f32(state, tile_count);
}

score_tiling tiling_on_device(const score_state &state)
{
    score_tiling tiling = state.tiling;
    tiling.problem.frame.mask = buffer<const uint8_t>(state.mask);
    tiling.problem.pattern.pixels = buffer<double>(state.pattern);
    tiling.spectrum = buffer<complex_double>(state.spectrum);
    tiling.square_spectrum = buffer<complex_double>(state.square_spectrum);
    tiling.f32_spectrum = buffer<complex_float>(state.f32_spectrum);
    tiling.tile_covers = buffer<tile_cover>(state.tile_covers);
    tiling.window_covers = buffer<float>(state.window_covers);
    return tiling;
}

error *run_score(void *opaque, size_t stream_index, const void *arguments)
{
    auto &state = *static_cast<score_state *>(opaque);
    const auto *call = static_cast<const score_arguments *>(arguments);
    cudaStream_t stream = stream_of(state.site, stream_index);
    score_tiling tiling = tiling_on_device(state);
    score_batch batch = {call->frames,
                         static_cast<unsigned>(call->frame_count),
                         call->maps,
                         buffer<f32_tile>(state.f32_tiles, stream_index),
                         buffer<unsigned>(state.f64_count, stream_index),
                         buffer<unsigned>(state.f64_list, stream_index),
                         nullptr};
    if (tiling.f32_spectrum) {
        f32_correlate(tiling, batch, stream);
        f32_normalise(tiling, batch, stream);
    } else if (tiling.unit_pattern) {
        batch.redo = wide_score(queue_of(state.site, stream_index), &state.wide, &tiling, call);
    }
    f64_cuda_score(state.f64, tiling, batch, stream_index, stream);
    return check_launches("scoring the template");
}

void close_score(void *opaque)
{
    auto *state = static_cast<score_state *>(opaque);
    wide_close(&state->wide);
    f64_cuda_close(&state->f64);
    score_tiling_release(&state->tiling);
}

} // namespace

const kernel score_cuda = {sizeof(score_state), open_score, run_score, close_score};
