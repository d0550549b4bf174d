/* The order of the passes. A sweep takes the parts that every device has room for through all the
 * frames, in windows, and then collects their sums.
 *
 * The first is also the survey, which finds the dead frames and the invalid pixels. It is repeated
 * until it learns nothing that it should have known from its start. */
#include <stdlib.h>
#include <string.h>

#include "analysis/dynamics/dynamics.h"
#include "base/host.h"
#include "gram/gram.h"

/* For the reductions of a window or of some parts, which then stay in the host's cache. */
#define PASS_BYTES (2 * MEBIBYTE)

/* Only the end of a window can be a checkpoint. */
#define FIRST_WINDOW_BYTES (64 * MEBIBYTE)
#define WINDOW_SECONDS 0.5

/* Until one has been timed, a checkpoint is taken to go at this rate. */
#define CHECKPOINT_BYTES_PER_SECOND 3e8
#define LEAST_CHECKPOINT_SECONDS 1.0
enum { WORK_PER_CHECKPOINT = 9 };

static size_t frame_bytes(const struct dynamics_plan *plan)
{
    return dynamics_pixels(plan) * pixel_size(plan->input->stored_type);
}

static size_t saved_bytes(const struct series_problem *problem)
{
    return series_slice(problem, false, SIZE_MAX).offset;
}

static size_t part_results(const struct series_problem *problem)
{
    return problem->lags.count * series_lag_sums(problem);
}

/* Without a base it only counts. */
static void *carve(struct dynamics_plan *plan, size_t count, size_t size)
{
    size_t offset = plan->carried_bytes;
    plan->carried_bytes =
        size_add(offset, size_round_up(size_multiply(count, size), sizeof(double)));
    return plan->carried ? plan->carried + offset : NULL;
}

static void carve_all(struct dynamics_plan *plan)
{
    const struct series_problem *problem = &plan->problem;
    size_t regions = problem->region_count, blocks = series_blocks(problem);
    plan->carried_bytes = 0;
    plan->progress = carve(plan, 1, sizeof *plan->progress);
    plan->mask = carve(plan, dynamics_pixels(plan), 1);
    plan->verdicts = carve(plan, problem->lags.frames, 1);
    plan->block_scales = carve(plan, regions * blocks, sizeof(double));
    plan->block_sums = carve(plan, regions * blocks, sizeof(double));
    plan->values = carve(plan, regions * problem->lags.count, sizeof(double));
    plan->errors = carve(plan, regions * problem->lags.count, sizeof(double));
    plan->decays = carve(plan, regions, sizeof *plan->decays);
    plan->open_region = carve(plan, MOST_PARTS * part_results(problem), sizeof(double));
    plan->open_products = carve(plan, triangle_index(blocks, 0), sizeof(int64_t));
    plan->saved = carve(plan, problem->is_saved, saved_bytes(problem));
}

static void declare_kinds(struct dynamics_plan *own, struct analysis_plan *plan)
{
    const struct series_problem *problem = &own->problem;
    size_t sums = is_ddm(own) ? 0 : problem->region_count * (size_t)problem->limbs;
    size_t magnitudes = problem->block_frames ? sums : 0;
    own->most_window = size_max(PASS_BYTES / sizeof(int64_t) / (1 + sums + magnitudes), 32);
    /* Transforms along time go in large groups, which a pass of few parts would leave half empty.
     */
    size_t part_bytes =
        size_min(problem->lags.is_every ? 8 * PASS_BYTES : PASS_BYTES,
                 size_max(problem->lags.frames * frame_bytes(own) / 16, PASS_BYTES));
    own->parts_at_once = size_clamp(part_bytes / sizeof(double) / part_results(problem), MOST_PARTS,
                                    size_max(problem->part_count, MOST_PARTS));
    const size_t results[DYNAMICS_STEPS] = {
        [STEP_REACH] = 1,
        [STEP_SAVE] = problem->is_saved ? series_slice_bytes(problem, false) / sizeof(int64_t) : 0,
        [STEP_PIXELS] = series_slice_bytes(problem, true) / sizeof(int64_t),
        [STEP_LAGS] = own->parts_at_once * part_results(problem),
        [STEP_PRODUCTS] = triangle_index(series_blocks(problem), 0),
    };
    for (int step = 0; step < DYNAMICS_STEPS; step++)
        plan->kinds[step] =
            (struct pass_kind){.has_no_frames = true,
                               .items_per_pass = 1,
                               .omits = ALL_OUTPUTS,
                               .reductions[REDUCED_RESULTS] = {"correlations", results[step]}};
    plan->kinds[STEP_REACH].reductions[REDUCED_RESULTS].rule = REDUCE_GREATEST;
    plan->kinds[STEP_REACH].reductions[REDUCED_VOTES] = (struct reduction){"devices", 1};
    plan->kinds[STEP_FRAMES] = (struct pass_kind){
        .units_per_item = 1,
        .items_per_pass = own->most_window,
        .omits = ALL_OUTPUTS,
        .reductions = {[REDUCED_VOTES] = {"dead frames", 1, .per_item = true},
                       [REDUCED_INTENSITIES] = {"intensities", sums, .per_item = true},
                       [REDUCED_MAGNITUDES] = {"intensities", magnitudes, .per_item = true},
                       [REDUCED_OVERFLOWS] = {"overflows", 1, REDUCE_GREATEST}}};
    plan->kind_count = DYNAMICS_STEPS;
}

static void start_sweep(struct dynamics_plan *plan, size_t first_part, bool holds_floats)
{
    struct dynamics_progress *progress = plan->progress;
    bool surveys = first_part == 0 && !holds_floats;
    *progress = (struct dynamics_progress){
        STEP_REACH,
        progress->sweep + 1,
        first_part,
        plan->problem.part_count,
        .window = plan->problem.is_saved ? size_divide_up(FIRST_WINDOW_BYTES, frame_bytes(plan))
                                         : SIZE_MAX,
        .surveys = surveys,
        .holds_floats = holds_floats,
        .overflows = progress->overflows && !surveys};
    size_t bytes = plan->problem.region_count * series_blocks(&plan->problem) * sizeof(double);
    if (surveys) {
        memset(plan->block_sums, 0, bytes);
        memset(plan->block_scales, 0, bytes);
    }
}

static struct error *check_memory(const struct dynamics_plan *plan)
{
    const struct series_problem *problem = &plan->problem;
    size_t held =
        problem->is_saved ? plan->carried_bytes - saved_bytes(problem) : plan->carried_bytes;
    size_t bytes = size_add(
        held, problem->lags.is_every || problem->block_frames ? series_least_bytes(problem) : 0);
    if (bytes <= host_available_memory())
        return NULL;
    return error_refused("%s needs %s for these frames and regions, but only %s of memory is free; "
                         "use %s, or --frames",
                         problem->block_frames ? "--two-time" : "--lags", format_bytes(bytes).text,
                         format_bytes(host_available_memory()).text,
                         problem->block_frames ? "longer blocks" : "fewer lags");
}

struct error *sweep_plan(struct dynamics_plan *own, struct analysis_plan *plan)
{
    struct series_problem *problem = &own->problem;
    /* A checkpoint of anything near the input's size would take longer than reading that again. */
    problem->is_saved = !problem->lags.is_every && !problem->block_frames &&
                        saved_bytes(problem) <= problem->lags.frames * frame_bytes(own) / 4;
    carve_all(own);
    struct error *error = check_memory(own);
    own->carried = error ? NULL : host_map(own->carried_bytes);
    own->pixel_sums = calloc(dynamics_pixels(own), sizeof *own->pixel_sums);
    if (!own->carried || !own->pixel_sums)
        return error ? error : error_out_of_memory();
    carve_all(own);
    memcpy(own->mask, own->first_mask, dynamics_pixels(own));
    memcpy(own->verdicts, own->first_verdicts, problem->lags.frames);
    start_sweep(own, 0, false);
    declare_kinds(own, plan);
    plan->is_series = true;
    plan->unit_name = "frame";
    plan->carried = own->carried;
    plan->carried_bytes = own->carried_bytes;
    plan->unshared_bytes = (size_t)(own->carried + own->carried_bytes - (char *)own->block_sums);
    return NULL;
}

struct pass_choice sweep_choose(const void *state, int pass)
{
    (void)pass;
    const struct dynamics_plan *plan = state;
    const struct dynamics_progress *progress = plan->progress;
    return (struct pass_choice){progress->step,
                                size_min(progress->frame, plan->problem.lags.frames - 1),
                                progress->step == STEP_FRAMES ? progress->window : 1,
                                .is_checkpoint = progress->is_checkpoint};
}

/* Whole regions, which all threads can finish side by side. */
size_t sweep_parts_now(const struct dynamics_plan *plan)
{
    size_t first = plan->progress->next, end = first + plan->parts_at_once;
    return (end >= plan->progress->end_part ? plan->progress->end_part
                                            : plan->regions[plan->parts[end].region].first_part) -
           first;
}

static void go_to(struct dynamics_plan *plan, enum dynamics_step step, size_t next)
{
    plan->progress->step = step;
    plan->progress->next = next;
}

static void next_window(struct dynamics_plan *plan)
{
    struct dynamics_progress *progress = plan->progress;
    progress->window =
        size_clamp(progress->window, 1,
                   size_min(plan->most_window, plan->problem.lags.frames - progress->frame));
    go_to(plan, STEP_FRAMES, 0);
}

static bool checkpoint_is_due(struct dynamics_plan *plan)
{
    bool is_due = host_seconds() >= plan->next_checkpoint;
    plan->saving_began = is_due ? host_seconds() : 0;
    return is_due;
}

static void finish_reach(struct dynamics_plan *plan, const int64_t *const *reductions)
{
    struct dynamics_progress *progress = plan->progress;
    double now = host_seconds();
    double saving = plan->saving_began > 0
                        ? now - plan->saving_began
                        : (double)plan->carried_bytes / CHECKPOINT_BYTES_PER_SECOND;
    if (plan->saving_began > 0 || plan->next_checkpoint == 0)
        plan->next_checkpoint = now + fmax(WORK_PER_CHECKPOINT * saving, LEAST_CHECKPOINT_SECONDS);
    plan->saving_began = 0;
    progress->is_checkpoint = false;
    progress->devices = (size_t)*reductions[REDUCED_VOTES];
    progress->end_part = size_min(progress->end_part,
                                  plan->problem.part_count - (size_t)*reductions[REDUCED_RESULTS]);
    next_window(plan);
}

/* A device sees only its own rows, so where they disagree, some have taken the frame wrongly. */
static void take_votes(struct dynamics_plan *plan, const int64_t *votes)
{
    struct dynamics_progress *progress = plan->progress;
    for (size_t i = 0; i < progress->window; i++) {
        uint8_t *verdict = &plan->verdicts[progress->frame + i];
        size_t unreadable = (size_t)(votes[i] / VOTE_UNREADABLE),
               against = unreadable + (size_t)(votes[i] % VOTE_UNREADABLE);
        bool was_known = *verdict != 0;
        if (was_known && *verdict != FRAME_IS_LIVE)
            continue;
        progress->must_repeat |= against > 0 && (was_known || against < progress->devices);
        *verdict = unreadable                     ? FLAG_UNREADABLE
                   : against == progress->devices ? FLAG_BLANK
                                                  : FRAME_IS_LIVE;
    }
}

static double join_limbs(const int64_t *limbs, int count)
{
    double sum = 0;
    for (int limb = count - 1; limb >= 0; limb--)
        sum += count == 1 ? (double)limbs[limb]
                          : ldexp((double)limbs[limb], limb_exponent(count, limb));
    return sum;
}

/* Of the window's `index`th frame. It also adds to the frame's block. */
static void take_means(struct dynamics_plan *plan, const int64_t *const *reductions, size_t index,
                       double *means)
{
    const struct series_problem *problem = &plan->problem;
    size_t frame = plan->progress->frame + index, blocks = series_blocks(problem);
    for (size_t region = 0; region < problem->region_count; region++) {
        size_t at = (index * problem->region_count + region) * (size_t)problem->limbs;
        double sum = join_limbs(reductions[REDUCED_INTENSITIES] + at, problem->limbs);
        bool has_mean = plan->verdicts[frame] == FRAME_IS_LIVE && plan->regions[region].pixels > 0;
        means[region] = has_mean ? sum / plan->regions[region].pixels : NAN;
        if (frame >= blocks * problem->block_frames)
            continue;
        size_t block = region * blocks + frame / problem->block_frames;
        plan->block_sums[block] += sum;
        plan->block_scales[block] +=
            join_limbs(reductions[REDUCED_MAGNITUDES] + at, problem->limbs);
    }
}

/* In pieces, since fresh pages for all would take longer than the arithmetic. */
static struct error *take_intensities(struct dynamics_plan *plan, const int64_t *const *reductions,
                                      const struct result_view *result)
{
    enum { PIECE_VALUES = 1 << 15 };
    size_t regions = plan->problem.region_count, piece = size_divide_up(PIECE_VALUES, regions);
    double *means = calloc(piece * regions, sizeof *means);
    if (!means)
        return error_out_of_memory();
    struct error *error = NULL;
    for (size_t done = 0; !error && done < plan->progress->window; done += piece) {
        size_t count = size_min(piece, plan->progress->window - done);
        for (size_t i = 0; i < count; i++)
            take_means(plan, reductions, done + i, means + i * regions);
        error = result->write(result->context, (size_t)plan->output_at[DYNAMICS_INTENSITY],
                              plan->progress->frame + done, count, means);
    }
    free(means);
    return error;
}

static void end_sweep(struct dynamics_plan *plan, size_t first_part, bool holds_floats)
{
    start_sweep(plan, first_part, holds_floats);
    plan->progress->is_checkpoint = checkpoint_is_due(plan);
}

static void start_collecting(struct dynamics_plan *plan)
{
    const struct dynamics_progress *progress = plan->progress;
    if (progress->holds_floats)
        go_to(plan, STEP_PRODUCTS, plan->parts[progress->first_part].region);
    else
        go_to(plan, STEP_LAGS, progress->first_part);
}

static struct error *finish_window(struct dynamics_plan *plan, const int64_t *const *reductions,
                                   const struct result_view *result)
{
    struct dynamics_progress *progress = plan->progress;
    take_votes(plan, reductions[REDUCED_VOTES]);
    progress->overflows |= *reductions[REDUCED_OVERFLOWS] != 0;
    struct error *error =
        progress->surveys && !is_ddm(plan) ? take_intensities(plan, reductions, result) : NULL;
    progress->frame += progress->window;
    if (plan->problem.is_saved)
        progress->window = (size_t)((double)progress->window * WINDOW_SECONDS /
                                    fmax(host_seconds() - plan->pass_began, 1e-4));
    if (progress->frame < plan->problem.lags.frames && plan->problem.is_saved &&
        checkpoint_is_due(plan))
        go_to(plan, STEP_SAVE, 0);
    else if (progress->frame < plan->problem.lags.frames)
        next_window(plan);
    else if (progress->must_repeat)
        end_sweep(plan, 0, false);
    else if (progress->surveys)
        go_to(plan, STEP_PIXELS, 0);
    else
        start_collecting(plan);
    return error;
}

static struct error *finish_survey(struct dynamics_plan *plan, const struct result_view *result)
{
    size_t pixels = dynamics_pixels(plan), live = 0;
    bool has_learnt = false;
    for (size_t i = 0; i < pixels; i++) {
        has_learnt |= !plan->mask[i] && isnan(plan->pixel_sums[i]);
        plan->mask[i] |= isnan(plan->pixel_sums[i]) != 0;
    }
    if (has_learnt) {
        plan->is_tallied = false;
        end_sweep(plan, 0, false);
        return NULL;
    }
    start_collecting(plan);
    free(plan->pairs);
    plan->pairs = NULL;
    for (size_t i = 0; i < plan->problem.region_count * series_blocks(&plan->problem); i++)
        plan->block_scales[i] = plan->block_scales[i] > 0 ? 1 / plan->block_scales[i] : 0;
    for (size_t i = 0; i < plan->problem.lags.frames; i++)
        live += plan->verdicts[i] == FRAME_IS_LIVE;
    if (live < 2)
        return error_failed(
            "a lag needs two frames, but %zu of the %u can be read and %s a valid pixel", live,
            plan->problem.lags.frames, live ? "has" : "have");
    for (size_t i = 0; i < pixels; i++)
        plan->pixel_sums[i] = plan->mask[i] ? NAN : plan->pixel_sums[i] / (double)live;
    regions_warn_of_gaps(plan, plan->pixel_sums);
    return dynamics_write(plan, result, DYNAMICS_MEAN, plan->pixel_sums);
}

static struct error *finish_slice(struct dynamics_plan *plan, const int64_t *values,
                                  const struct result_view *result)
{
    struct dynamics_progress *progress = plan->progress;
    bool saves = progress->step == STEP_SAVE;
    struct series_slice slice = series_slice(&plan->problem, !saves, progress->next++);
    memcpy((saves ? plan->saved : (char *)plan->pixel_sums) + slice.offset, values, slice.bytes);
    if (series_slice(&plan->problem, !saves, progress->next).content != SLICE_NONE)
        return NULL;
    if (!saves)
        return finish_survey(plan, result);
    go_to(plan, STEP_REACH, 0);
    progress->is_checkpoint = true;
    return NULL;
}

/* Returns false once all is done. */
static bool start_next_sweep(struct dynamics_plan *plan)
{
    const struct dynamics_progress *progress = plan->progress;
    bool needs_floats =
        plan->problem.block_frames && (!series_holds_counts(&plan->problem) || progress->overflows);
    if (progress->end_part < plan->problem.part_count)
        end_sweep(plan, progress->end_part, progress->holds_floats);
    else if (needs_floats && !progress->holds_floats)
        end_sweep(plan, 0, true);
    else
        return false;
    return true;
}

static void finish_lags(struct dynamics_plan *plan, const int64_t *sums, struct thread_pool *pool,
                        bool *again)
{
    struct dynamics_progress *progress = plan->progress;
    size_t count = sweep_parts_now(plan);
    curves_take(plan, progress->next, count, sums, pool);
    progress->next += count;
    if (progress->next < progress->end_part)
        return;
    if (series_holds_counts(&plan->problem) && !progress->overflows)
        go_to(plan, STEP_PRODUCTS, plan->parts[progress->first_part].region);
    else
        *again = start_next_sweep(plan);
}

static struct error *finish_products(struct dynamics_plan *plan, const int64_t *products,
                                     const struct result_view *result, bool *again)
{
    struct dynamics_progress *progress = plan->progress;
    const struct region *region = &plan->regions[progress->next];
    struct error *error = two_time_take(plan, progress->next, products, result);
    if (region->first_part + region->part_count < progress->end_part)
        progress->next = plan->parts[region->first_part + region->part_count].region;
    else
        *again = start_next_sweep(plan);
    return error;
}

struct error *sweep_finish(void *state, int pass, const int64_t *const *reductions,
                           const struct result_view *result, bool *again)
{
    (void)pass;
    struct dynamics_plan *plan = state;
    enum dynamics_step step = plan->progress->step;
    const int64_t *results = reductions[REDUCED_RESULTS];
    struct error *error = step >= STEP_LAGS && !plan->pairs ? frames_count_pairs(plan) : NULL;
    *again = true;
    if (error)
        return error;
    regions_tally(plan);
    if (step == STEP_REACH)
        finish_reach(plan, reductions);
    else if (step == STEP_FRAMES)
        error = finish_window(plan, reductions, result);
    else if (step == STEP_LAGS)
        finish_lags(plan, results, result->pool, again);
    else if (step == STEP_PRODUCTS)
        error = finish_products(plan, results, result, again);
    else
        error = finish_slice(plan, results, result);
    plan->pass_began = host_seconds();
    return error || *again ? error : outputs_finish(plan, result);
}
