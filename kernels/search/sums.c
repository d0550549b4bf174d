#include "search/sums_math.h"

/* Small tiles keep what needs them small. Where all places will, large ones waste less. */
enum { WINDOWS_PER_TILE = 256, LEAST_TILE_POINTS = 1 << 16, MOST_TILE_POINTS = 1 << 23 };

/* The spectra of the terms, and a variant's correlations with them. */
enum { SPECTRA = 3, RESULTS = 4 };

struct error *sums_plan(struct sums_path *sums, const struct search_problem *problem,
                        const struct kernel_site *site)
{
    const struct tiling *parts = &problem->parts;
    size_t size = shape_volume(parts->window);
    sums->problem = problem;
    sums->tiling = (struct tiling){parts->axis_count, .map = parts->step, .window = parts->window};
    tiling_divide(&sums->tiling,
                  problem->weights_vary || problem->expects_gaps
                      ? SIZE_MAX
                      : size_clamp(WINDOWS_PER_TILE * size, LEAST_TILE_POINTS, MOST_TILE_POINTS),
                  false);
    for (size_t i = 0; i < size; i++) {
        sums->core_level.total += problem->core[i];
        sums->core_level.weight_norm += problem->core[i] * problem->core[i];
    }
    sums->core_level.weight_norm = sqrt(sums->core_level.weight_norm);
    arena_reserve_constant(site->arena, &sums->core, problem->core, size * sizeof(double));
    struct shape shape = tiling_lengths(&sums->tiling, site->backend->line_length);
    return error_first(
        transform_open(&sums->transforms[false], shape, parts->axis_count, false, site),
        transform_open(&sums->transforms[true], shape, parts->axis_count, true, site));
}

void sums_reserve(struct sums_path *sums, size_t frames, const struct kernel_site *site)
{
    leveller_open(&sums->leveller, tiling_span(&sums->tiling), sums->tiling.window, frames, site);
}

void sums_close(struct sums_path *sums)
{
    transform_close(&sums->transforms[false]);
    transform_close(&sums->transforms[true]);
}

struct field_sizes {
    size_t spectrum, result, kernel;
};

static struct field_sizes sizes_of(const struct sums_path *sums, bool is_double, size_t frames)
{
    const struct transform *own = &sums->transforms[is_double];
    return (struct field_sizes){
        frames * transform_bytes(own, own->shape),
        frames * transform_bytes(own, transform_slab(own, sums->tiling.step)),
        frames * transform_bytes(own, transform_slab(own, sums->tiling.window))};
}

size_t sums_work_bytes(const struct sums_path *sums, size_t variants)
{
    struct field_sizes sizes = sizes_of(sums, true, 1);
    return SPECTRA * sizes.spectrum + variants * (RESULTS * sizes.result + sizes.kernel);
}

/* One tile of some frames in one precision, and where its fields lie in the scratch. */
struct tile_work {
    struct queue queue;
    struct sums_call call;
    struct meeting meeting;
    void *spectra[SPECTRA];
    size_t most_variants;
};

static struct tile_work start_tile(struct queue queue, const struct sums_path *sums,
                                   const struct search_part *part, size_t tile, bool is_double)
{
    const struct transform *transform = &sums->transforms[is_double];
    struct tile_place place = set_place(&part->set, 0);
    struct field_sizes sizes = sizes_of(sums, is_double, part->set.count);
    size_t most =
        (part->work_bytes - SPECTRA * sizes.spectrum) / (RESULTS * sizes.result + sizes.kernel);
    char *results = (char *)part->work + SPECTRA * sizes.spectrum;
    struct tile_work work = {
        queue,
        {*part, part->set, .is_double = is_double, .weights_vary = sums->problem->weights_vary,
         .storage = transform_slab(transform, sums->tiling.step), .moments = results,
         .covers = results + most * sizes.result, .dots = results + 2 * most * sizes.result,
         .squares = results + 3 * most * sizes.result, .core_level = sums->core_level},
        {transform, NULL, part->set.count, results + RESULTS * most * sizes.result,
         sums->tiling.step},
        .most_variants = most,
    };
    for (size_t i = 0; i < SPECTRA; i++)
        work.spectra[i] = (char *)part->work + i * sizes.spectrum;
    struct tile_set *set = &work.call.set;
    set->tiling = sums->tiling;
    set->tiling.origin = place.in_frame;
    set->tiling.map = place.scores;
    set->first_tile = (uint32_t)tile;
    work.call.levels = leveller_run(queue, &sums->leveller, set);
    return work;
}

void transform_term(struct queue queue, const struct transform *transform,
                    const struct tile_set *set, const struct tile_level *levels, enum term term,
                    void *spectra)
{
    struct shape span = tiling_span(&set->tiling);
    struct term_call call = {*set, levels, term, transform->is_double, {spectra, transform->shape}};
    queue.run->load_terms(queue, &call, set->count * row_shares(span));
    transform_to_spectra(queue, transform, call.to, span, set->count);
}

static void take_term(const struct tile_work *work, enum term term)
{
    transform_term(work->queue, work->meeting.transform, &work->call.set, work->call.levels, term,
                   work->spectra[term]);
}

static void correlate(struct tile_work *work, enum term term, enum kernel_kind kind, void *results)
{
    work->meeting.spectra = work->spectra[term];
    correlate_kernels(work->queue, &work->meeting, &work->call.variants, kind, results);
}

static size_t shares_of(const struct tile_work *work)
{
    return work->call.set.count * row_shares(work->call.set.tiling.step);
}

static void correlate_weights(struct tile_work *work, bool needs_covers)
{
    correlate(work, TERM_MOMENTS, KERNEL_WEIGHTS, work->call.moments);
    if (needs_covers)
        correlate(work, TERM_COVERS, KERNEL_WEIGHTS, work->call.covers);
}

/* Leaves each window's mean and spread under the core. */
static void find_moments(struct tile_work *work, const struct sums_path *sums, bool needs_covers)
{
    work->call.variants = (struct kernel_choice){
        {sums->tiling.window, .weights = block_at(&sums->core, 0)}, .count = 1};
    correlate_weights(work, needs_covers);
    work->queue.run->find_moments(work->queue, &work->call, shares_of(work));
}

void sums_choose_ways(struct queue queue, const struct sums_path *sums,
                      const struct search_part *part, struct tile_verdict *verdicts)
{
    size_t tiles = shape_volume(sums->tiling.tiles);
    queue.run->clear(queue, verdicts, tiles * sizeof *verdicts);
    queue.run->clear(queue, part->scales,
                     part->set.count * shape_volume(part->totals.step) * sizeof(float));
    for (size_t tile = 0; tile < tiles; tile++) {
        struct tile_work work = start_tile(queue, sums, part, tile, true);
        work.call.verdict = verdicts + tile;
        take_term(&work, TERM_MOMENTS);
        take_term(&work, TERM_COVERS);
        find_moments(&work, sums, true);
        queue.run->choose_ways(queue, &work.call, shares_of(&work));
    }
}

void sums_score(struct queue queue, const struct sums_path *sums, const struct search_part *part,
                size_t tile, enum way way, bool has_gaps, struct kernel_choice variants,
                int first_variant)
{
    struct tile_work work = start_tile(queue, sums, part, tile, way == WAY_DOUBLE);
    struct sums_call *call = &work.call;
    bool needs_covers = has_gaps || way == WAY_DOUBLE;
    take_term(&work, TERM_MOMENTS);
    take_term(&work, TERM_DOTS);
    if (needs_covers)
        take_term(&work, TERM_COVERS);
    if (!call->weights_vary)
        find_moments(&work, sums, needs_covers);
    for (size_t done = 0; done < variants.count; done += call->variants.count) {
        call->variants = variants;
        call->variants.first += done;
        call->variants.count = size_min(work.most_variants, variants.count - done);
        call->first_variant = first_variant + (int)done;
        if (call->weights_vary)
            correlate_weights(&work, needs_covers);
        correlate(&work, TERM_DOTS, KERNEL_VALUES, call->dots);
        if (has_gaps)
            correlate(&work, TERM_COVERS, KERNEL_SQUARES, call->squares);
        queue.run->score_places(queue, call, call->variants.count * shares_of(&work));
    }
}
