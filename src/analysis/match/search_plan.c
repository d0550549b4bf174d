/* What a search is made of, and how it is cut into tasks. */
#include <stdlib.h>
#include <string.h>

#include "analysis/match/match.h"
#include "base/limits.h"

/* A frame is one task if there are many, and each takes a core about a second or less. */
enum { MANY_FRAMES = 64 };
#define LIGHT_SCORES 0x1p27

/* Of the frames that share a pass, and of their peaks. */
enum { PASS_PIXELS = 1 << 25 };

/* A point of a pair's transform takes about as long as moving 1 byte in so many. Without the paired
 * way it takes several times as long. */
enum { POINTS_PER_BYTE = 128, UNPAIRED_COST = 8 };

static struct error *load_within(struct match_plan *match)
{
    const struct tiling *parts = &match->search.problem.parts;
    struct image image = {0};
    uint8_t *bits = match->search.within = calloc(size_divide_up(shape_volume(parts->map), 8), 1);
    struct error *error = bits ? analysis_load_frame(match->input, match->settings->within, &image)
                               : error_out_of_memory();
    struct point to_centre = parts->origin;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        to_centre.at[axis] += parts->window.size[axis] / 2;
    bool has_any = false;
    for (size_t i = 0; !error && bits && i < shape_volume(parts->map); i++) {
        struct point centre = point_add(shape_point(parts->map, i), to_centre);
        bool is_inside = shape_contains(image.shape, centre) &&
                         fabs(image.pixels[shape_index(image.shape, centre)]) > 0;
        bits[i / 8] |= (uint8_t)(is_inside << i % 8);
        has_any |= is_inside;
    }
    free(image.pixels);
    if (!error && !has_any)
        error = error_refused(
            "%s is 0 wherever the template fits; the places to score are the nonzero ones",
            match->settings->within);
    return error_add_context(error, "--within");
}

static struct error *find_twins(struct match_plan *match)
{
    struct search_plan *search = &match->search;
    size_t size = shape_volume(match->bank.images.shape), bytes = size * sizeof(double);
    const double *pixels = match->bank.images.pixels;
    search->first_alike = calloc(match->bank.count, sizeof *search->first_alike);
    if (!search->first_alike)
        return error_out_of_memory();
    for (size_t i = 0; i < match->bank.count; i++) {
        size_t first = 0;
        while (first < i &&
               (memcmp(pixels + first * size, pixels + i * size, bytes) != 0 ||
                memcmp(search->weights + first * size, search->weights + i * size, bytes) != 0))
            first++;
        search->first_alike[i] = (int32_t)first;
    }
    return NULL;
}

static struct error *describe_problem(struct match_plan *match)
{
    const struct match_settings *settings = match->settings;
    const struct score_problem *score = &match->scoring.score;
    struct search_plan *search = &match->search;
    struct search_problem *problem = &search->problem;
    if (size_multiply(match->bank.count, search->rotations.count) > LIMIT_VARIANTS)
        return error_refused(
            "%zu templates at %zu rotations are more than %d; give a coarser --rotations",
            match->bank.count, search->rotations.count, LIMIT_VARIANTS);
    *problem = (struct search_problem){
        .frame = score->frame,
        .parts = {score->frame.axis_count, point_subtract(point_make(0, 0, 0), score->padding),
                  match->peaks.map, score->pattern.shape},
        .expects_gaps =
            score->frame.mask || match->input->has_mask_stack || settings->edges == EDGES_PARTIAL,
        .template_count = (int)match->bank.count,
        .rotation_count = (int)search->rotations.count,
        .has_bank_per_frame = settings->whiten,
        .angles = *search->rotations.angles,
        .has_wedge = settings->tilts.given,
        .tilt_range = {settings->tilts.range[0], settings->tilts.range[1]},
        .weights = search->weights,
        .weights_vary = problem->weights_vary,
        .core = search->core,
        .peaks = match->peaks,
        .false_alarms = settings->false_alarms,
        .first_alike = search->first_alike,
        .units = search->units,
    };
    search->whitening =
        (struct whiten_problem){score->frame, score->pattern.shape, problem->template_count};
    if (settings->whiten)
        problem->frame =
            (struct frame_format){score->frame.axis_count, score->frame.shape, PIXEL_F32};
    const int *sides = score->pattern.shape.size;
    int longest = int_max(sides[AXIS_Z], int_max(sides[AXIS_Y], sides[AXIS_X]));
    return longest <= LIMIT_SEARCHED_SIDE && search_divide(problem)
               ? NULL
               : error_refused(
                     "in a search, or with NaN pixels, a template's sides may be at most %d",
                     LIMIT_SEARCHED_SIDE);
}

struct error *search_plan_make(struct match_plan *match)
{
    const struct match_settings *settings = match->settings;
    if (settings->tilts.given && match->input->frame.axis_count == 2)
        return error_refused("--tilt-range is for volumes; give --axes, as in tzyx");
    struct error *error = rotations_make(settings->rotations, settings->symmetry, match->input,
                                         &match->search.rotations);
    if (!error)
        error = match_weigh(match);
    if (!error)
        error = find_twins(match);
    if (!error)
        error = describe_problem(match);
    if (!error && settings->within)
        error = load_within(match);
    match->search.problem.within = match->search.within;
    return error;
}

static uint32_t bit_of(const struct match_plan *match, enum match_output output)
{
    return match->outputs[output] < 0 ? 0 : OUTPUT_BIT(match->outputs[output]);
}

/* The variants of some frames, and then their winners; and so on through the stack. */
static struct error *share_frames(struct match_plan *match, struct analysis_plan *plan)
{
    struct search_plan *search = &match->search;
    const struct search_problem *problem = &search->problem;
    size_t parts = shape_volume(problem->parts.tiles), wanted = match->peaks.wanted;
    size_t frames = parts > 1 ? 1 : PASS_PIXELS / (shape_volume(problem->frame.shape) + 8 * wanted);
    frames = search->frames_per_pass =
        size_clamp(frames, 1, size_min(match->input->frame_count, LIMIT_BATCH));
    plan->kinds[PASS_OF_VARIANTS] = (struct pass_kind){
        .variants = parts * size_divide_up((size_t)search_variants(problem), 2),
        .parts = parts,
        .units_per_item = plan->kinds[0].units_per_item,
        .items_per_pass = frames,
        .omits = ALL_OUTPUTS,
        .reductions = {[REDUCED_KEYS] = {"best scores", shape_volume(problem->parts.step),
                                         REDUCE_GREATEST, true},
                       [REDUCED_SUMS] = {"sums of scores", match->bank.count * SCORE_SUMS,
                                         REDUCE_ADD, true}},
    };
    plan->kinds[PASS_OF_WINNERS] = (struct pass_kind){
        .items_per_pass = frames,
        .omits = bit_of(match, OUTPUT_MAP) | bit_of(match, OUTPUT_MAP_TEMPLATE) |
                 bit_of(match, OUTPUT_MAP_ROTATION) | bit_of(match, OUTPUT_HISTOGRAM) |
                 bit_of(match, OUTPUT_CUT),
    };
    plan->kind_count = PASSES_PER_FRAME;
    plan->fills_device = plan->passes_repeat = plan->works_in_tiles = true;
    plan->carried_bytes = frames * wanted * sizeof *search->winners;
    plan->carried = search->winners = calloc(1, plan->carried_bytes);
    return search->winners ? NULL : error_out_of_memory();
}

struct error *search_plan_passes(struct match_plan *match, struct analysis_plan *plan)
{
    const struct search_problem *problem = &match->search.problem;
    size_t variants = (size_t)search_variants(problem), pairs = size_divide_up(variants, 2);
    size_t cost = problem->weights_vary || problem->expects_gaps ? UNPAIRED_COST : 1;
    size_t points = shape_volume(tiling_lengths(&problem->parts, common_line_length));
    size_t pair_bytes = size_divide_up(cost * points, POINTS_PER_BYTE);
    bool is_search = match_search_option(match->settings) != NULL;
    plan->unit_name = is_search ? "orientation" : "frame";
    plan->kinds[0].units_per_item = variants;
    plan->spare_pixel_bytes = match->settings->whiten ? sizeof(float) : 0;
    plan->task_bytes = pair_bytes;
    if (match->input->frame_count < MANY_FRAMES ||
        (double)(cost * variants) * (double)shape_volume(problem->frame.shape) > LIGHT_SCORES)
        return share_frames(match, plan);
    /* Its keys take more room than its pixels. */
    plan->task_bytes = size_max(pair_bytes * pairs * shape_volume(problem->parts.tiles),
                                shape_volume(problem->frame.shape) * sizeof(int64_t));
    return NULL;
}

struct pass_choice search_choose_pass(const struct match_plan *match, int pass)
{
    return (struct pass_choice){(size_t)(pass % PASSES_PER_FRAME),
                                (size_t)(pass / PASSES_PER_FRAME) * match->search.frames_per_pass};
}

void search_plan_release(struct search_plan *search)
{
    free((void *)search->rotations.angles);
    free(search->weights);
    free(search->core);
    free(search->units);
    free(search->first_alike);
    free(search->within);
    free(search->winners);
}
