#include "base/simd.h"
#include "coarse/coarse.h"
#include "common/fft.h"

struct coarse_state {
    const struct registration_problem *problem;
    const struct kernel_site *site;
    struct coarse_tables tables;
    struct fft_plan *forward, *backward;
    struct block fields, spectra, reference_spectra; /* for each thread */
    struct block shared_spectrum;                    /* for each stream */
};

struct coarse_work {
    const struct coarse_state *state;
    const struct coarse_arguments *call;
    size_t stream;
};

SHARED_INLINE void add_binned(const float *pixels, float mean, int bin, int count, float *sums)
{
#pragma omp simd
    for (int x = 0; x < count; x++)
        sums[x] += bin == 1 ? coarse_deviation(pixels[x], mean)
                            : coarse_deviation(pixels[2 * x], mean) +
                                  coarse_deviation(pixels[2 * x + 1], mean);
}

SIMD_CLONES static void fill_field(const struct coarse_tables *tables, const float *image,
                                   float mean, float *field)
{
    const struct coarse_layout *layout = &tables->layout;
    const int *bin = layout->bin.size;
    int width = layout->field.size[AXIS_X], used = layout->binned.size[AXIS_X];
    const float *along_y = tables->tapers + coarse_taper_start(layout->field, AXIS_Y);
    const float *along_x = tables->tapers + coarse_taper_start(layout->field, AXIS_X);
    for (size_t row = 0; row < shape_rows(layout->field); row++, field += width) {
        struct point start = shape_row_start(layout->field, row);
        memset(field, 0, (size_t)width * sizeof *field);
        if (!shape_contains(layout->binned, start))
            continue;
        for (int i = 0; i < bin[AXIS_Z] * bin[AXIS_Y]; i++) {
            struct point from = point_make(start.at[AXIS_Z] * bin[AXIS_Z] + i / bin[AXIS_Y],
                                           start.at[AXIS_Y] * bin[AXIS_Y] + i % bin[AXIS_Y], 0);
            const float *pixels = image + shape_index(layout->frame, from);
            if (bin[AXIS_X] == 1)
                add_binned(pixels, mean, 1, used, field);
            else
                add_binned(pixels, mean, 2, used, field);
        }
        float taper = tables->tapers[start.at[AXIS_Z]] * along_y[start.at[AXIS_Y]];
#pragma omp simd
        for (int x = 0; x < used; x++)
            field[x] *= taper * along_x[x];
    }
}

static void transform(const struct coarse_state *state, const float *images,
                      const struct clean_level *levels, size_t index, int thread, void *spectrum)
{
    float *field = block_at(&state->fields, (size_t)thread);
    fill_field(&state->tables, images + index * shape_volume(state->problem->shape),
               levels[index].mean, field);
    fft_run(state->forward, field, spectrum);
}

SIMD_CLONES static void multiply(struct complex_float *spectrum,
                                 const struct complex_float *reference, const float *weights,
                                 size_t count)
{
    float *parts = &spectrum->re;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        struct complex_float product =
            coarse_product((struct complex_float){parts[2 * i], parts[2 * i + 1]},
                           (struct complex_float){reference[i].re, reference[i].im}, weights[i]);
        parts[2 * i] = product.re;
        parts[2 * i + 1] = product.im;
    }
}

SIMD_CLONES static uint64_t best_of_run(const float *map, size_t first, size_t end, uint64_t best)
{
    float most = -INFINITY;
#pragma omp simd reduction(max : most)
    for (size_t i = first; i < end; i++)
        most = float_max(map[i], most);
    if (rank_key(most, first) < best)
        return best;
    for (size_t i = first; i < end; i++) {
        uint64_t key = rank_key(map[i], i);
        best = key > best ? key : best;
    }
    return best;
}

static struct coarse_peaks find_peaks(const struct coarse_layout *layout, const float *reach,
                                      const float *map)
{
    size_t width = (size_t)layout->field.size[AXIS_X];
    size_t most = size_min((size_t)coarse_most_lag(layout, reach, AXIS_X), width - 1);
    struct coarse_peaks peaks = {0, 0};
    for (size_t row = 0; row < shape_rows(layout->field); row++) {
        struct point start = shape_row_start(layout->field, row);
        size_t first = row * width, end = first + width;
        peaks.anywhere = best_of_run(map, first, end, peaks.anywhere);
        if (!coarse_is_in_reach(layout, reach, AXIS_Z, start.at[AXIS_Z]) ||
            !coarse_is_in_reach(layout, reach, AXIS_Y, start.at[AXIS_Y]))
            continue;
        peaks.in_reach = best_of_run(map, first, first + most + 1, peaks.in_reach);
        peaks.in_reach = best_of_run(map, end - most, end, peaks.in_reach);
    }
    return peaks;
}

static struct error *locate_frame(void *context, size_t frame, int thread)
{
    const struct coarse_work *work = context;
    const struct coarse_state *state = work->state;
    const struct registration *own = &work->call->registration;
    const struct coarse_layout *layout = &state->tables.layout;
    void *spectrum = block_at(&state->spectra, (size_t)thread);
    void *reference = block_at(&state->shared_spectrum, work->stream);
    if (own->reference_step) {
        reference = block_at(&state->reference_spectra, (size_t)thread);
        transform(state, own->references, own->reference_levels, frame, thread, reference);
    }
    transform(state, own->frames, own->levels, frame, thread, spectrum);
    multiply(spectrum, reference, state->tables.weights,
             shape_volume(shape_of_half_spectrum(layout->field)));
    float *map = block_at(&state->fields, (size_t)thread);
    fft_run(state->backward, spectrum, map);
    work->call->frame_shifts[frame] =
        coarse_place(layout, map, find_peaks(layout, own->reach, map),
                     coarse_squares(layout, map, 0, 1), own->levels[frame].is_blank);
    return NULL;
}

static struct error *open_coarse(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct coarse_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct error *error = coarse_tables_make(problem, &state->tables);
    if (error)
        return error;
    struct shape field = state->tables.layout.field;
    size_t threads = (size_t)site->pool->computing;
    size_t spectrum_bytes =
        shape_volume(shape_of_half_spectrum(field)) * sizeof(struct complex_float);
    arena_reserve(site->arena, &state->fields, threads, shape_volume(field) * sizeof(float));
    arena_reserve(site->arena, &state->spectra, threads, spectrum_bytes);
    arena_reserve(site->arena, &state->reference_spectra, threads, spectrum_bytes);
    arena_reserve(site->arena, &state->shared_spectrum, site->stream_count, spectrum_bytes);
    state->forward = fft_plan_real_float(field, FFT_FORWARD);
    state->backward = fft_plan_real_float(field, FFT_BACKWARD);
    return state->forward && state->backward ? NULL : error_out_of_memory();
}

static struct error *run_coarse(void *opaque, size_t stream, const void *arguments)
{
    const struct coarse_arguments *call = arguments;
    const struct coarse_state *state = opaque;
    struct coarse_work work = {state, call, stream};
    const struct registration *own = &call->registration;
    if (!own->reference_step && !call->keeps_reference)
        transform(state, own->references, own->reference_levels, 0, thread_pool_thread(),
                  block_at(&state->shared_spectrum, stream));
    return thread_pool_run(state->site->pool, locate_frame, &work, call->frame_count);
}

static void close_coarse(void *opaque)
{
    struct coarse_state *state = opaque;
    fft_destroy(state->forward);
    fft_destroy(state->backward);
    coarse_tables_release(&state->tables);
}

const struct kernel coarse_cpu = {sizeof(struct coarse_state), open_coarse, run_coarse,
                                  close_coarse};
