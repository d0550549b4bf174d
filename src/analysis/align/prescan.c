/* What is learnt from a few frames before the first pass. */
#include <stdlib.h>

#include "analysis/align/align.h"
#include "analysis/common/contrast.h"
#include "base/host.h"

enum { GROUP_FRAMES = 4, SEED_ATTEMPTS = 32 };
#define GROUP_BYTES (256 * MEBIBYTE)

/* The shares of pixels that may be spikes in one frame, and stuck in all. */
#define SPIKE_SHARE 0.001
#define STUCK_SHARE 0.01

/* A frame is typical if its contrast is within this many octaves of the median. */
enum { TYPICAL_OCTAVES = 3 };

/* The mean of a few frames in a row. */
struct group {
    struct clean_problem cleaning;
    double *mean;
};

struct prescan {
    struct align_plan *plan;
    size_t frame_bytes, group_frames;
    char *frames;
    void *seed; /* a frame that is not blank, if there is one */
    bool has_seed;
    size_t first_read; /* the item that `frames` starts with */
    double seed_offset, seed_scale;
    struct group groups[2];
};

struct error *align_mask_stuck_pixel(struct align_plan *plan, size_t index)
{
    const uint8_t *given = plan->input->frame.mask;
    if (!plan->mask) {
        plan->cleaning.frame.mask = plan->mask = calloc(plan->pixels, 1);
        if (!plan->mask)
            return error_out_of_memory();
        if (given)
            memcpy(plan->mask, given, plan->pixels);
    }
    plan->stuck_count += !plan->mask[index];
    plan->mask[index] = 1;
    return NULL;
}

/* A frame that cannot be read is for the pass to report or skip. */
static bool try_reading(struct prescan *prescan, size_t selected, size_t count)
{
    prescan->first_read = selected;
    const struct analysis_input *input = prescan->plan->input;
    struct error *error = input->read_frames(
        input->context, input->first_frame + selected * input->frame_step, count, prescan->frames);
    bool was_read = !error;
    error_free(error);
    return was_read;
}

static struct error *offer_seed(struct prescan *prescan, size_t index)
{
    if (prescan->has_seed)
        return NULL;
    const void *frame = prescan->frames + index * prescan->frame_bytes;
    prescan->plan->reference_item = prescan->first_read + index;
    struct clean_problem problem = {prescan->plan->cleaning.frame};
    bool is_blank = true;
    struct error *error = contrast_glance(&problem, frame, 0, &is_blank);
    memcpy(prescan->seed, frame, prescan->frame_bytes);
    prescan->has_seed = !is_blank;
    prescan->seed_offset = problem.offset;
    prescan->seed_scale = problem.scale;
    return error;
}

/* Where it can, it keeps out of step with a stimulus in every second, third or fourth frame. */
static size_t witness_stride(size_t count)
{
    size_t even = size_max(count / WITNESSES, 1), stride = even;
    while (stride % 2 == 0 || stride % 3 == 0)
        stride--;
    return 2 * stride > even ? stride : even;
}

/* The seed sets the units of every frame, so it must not be a flash, a flood or a closed shutter.
 */
static struct error *replace_odd_seed(struct prescan *prescan)
{
    size_t count = prescan->plan->input->frame_count, attempts = size_min(count, WITNESSES);
    size_t frames[WITNESSES], found = 0, stride = witness_stride(count);
    struct clean_problem witnesses[WITNESSES];
    for (size_t i = 0; i < attempts; i++) {
        frames[found] = (count - (attempts - 1) * stride) / 2 + i * stride;
        witnesses[found] = (struct clean_problem){prescan->plan->cleaning.frame};
        bool is_blank = true;
        struct error *error =
            try_reading(prescan, frames[found], 1)
                ? contrast_glance(&witnesses[found], prescan->frames, 0, &is_blank)
                : NULL;
        if (error)
            return error;
        found += !is_blank;
    }
    if (!found)
        return NULL;
    size_t chosen = contrast_find_typical(witnesses, found);
    const struct clean_problem *typical = &witnesses[chosen];
    bool is_typical = abs(ilogb(typical->scale) - ilogb(prescan->seed_scale)) <= TYPICAL_OCTAVES &&
                      !contrast_is_flooded(typical, prescan->seed_offset);
    if (is_typical || !try_reading(prescan, frames[chosen], 1))
        return NULL;
    prescan->has_seed = false;
    return offer_seed(prescan, 0);
}

static struct error *prescan_group(struct prescan *prescan, size_t first, struct group *group)
{
    const struct frame_format *format = &prescan->plan->cleaning.frame;
    if (!try_reading(prescan, first, prescan->group_frames))
        return NULL;
    int width = format->shape.size[AXIS_X];
    double *row = group->mean = calloc(prescan->plan->pixels + (size_t)width, sizeof(double));
    if (!group->mean)
        return error_out_of_memory();
    host_populate(group->mean, prescan->plan->pixels * sizeof(double));
    double *loaded = group->mean + prescan->plan->pixels, share = 1 / (double)prescan->group_frames;
    for (size_t i = 0; i < shape_rows(format->shape); i++, row += width)
        for (size_t frame = 0; frame < prescan->group_frames; frame++) {
            frame_load_row(format, prescan->frames, frame, shape_row_start(format->shape, i), width,
                           loaded);
#pragma omp simd
            for (int x = 0; x < width; x++)
                row[x] += loaded[x] * share;
        }
    struct clean_problem cleaning = {{format->axis_count, format->shape, PIXEL_F64}};
    struct error *error = contrast_glance(&cleaning, group->mean, STUCK_SHARE, NULL);
    group->cleaning = cleaning;
    for (size_t frame = 0; !error && frame < prescan->group_frames; frame++)
        error = offer_seed(prescan, frame);
    return error;
}

/* For a pixel that is not at an edge. */
static bool may_be_spike(const struct group *group, size_t index, size_t width)
{
    const double *at = group->mean + index;
    double scale = group->cleaning.scale;
    return !is_plainly_clean(0, (float)((at[-1] - *at) * scale), (float)((at[1] - *at) * scale),
                             (float)((*(at - width) - *at) * scale),
                             (float)((at[width] - *at) * scale), group->cleaning.least_spike);
}

/* A spike in the same place at two times is the detector's, and would hold the frames still. Means
 * show one that is too faint to stand out in each frame. `suspects` is room for a row. */
static struct error *mask_stuck_row(struct prescan *prescan, size_t row, bool *suspects)
{
    const struct group *groups = prescan->groups;
    struct shape shape = prescan->plan->input->frame.shape;
    size_t width = (size_t)shape.size[AXIS_X], first = row * width;
    memset(suspects, true, width);
    size_t end = row > 0 && row + 1 < shape_rows(shape) ? width - 1 : 1;
#pragma omp simd
    for (size_t x = 1; x < end; x++)
        suspects[x] = may_be_spike(&groups[0], first + x, width);
    struct error *error = NULL;
    for (size_t i = first; !error && i < first + width; i++)
        if (suspects[i - first] &&
            contrast_is_spike(&groups[0].cleaning, groups[0].mean, shape_point(shape, i)) &&
            contrast_is_spike(&groups[1].cleaning, groups[1].mean, shape_point(shape, i)))
            error = align_mask_stuck_pixel(prescan->plan, i);
    return error;
}

static struct error *mask_stuck_pixels(struct prescan *prescan)
{
    if (!prescan->groups[0].mean || !prescan->groups[1].mean)
        return NULL;
    struct shape shape = prescan->plan->input->frame.shape;
    bool *suspects = calloc((size_t)shape.size[AXIS_X], sizeof *suspects);
    if (!suspects)
        return error_out_of_memory();
    struct error *error = NULL;
    for (size_t row = 0; !error && row < shape_rows(shape); row++)
        error = mask_stuck_row(prescan, row, suspects);
    free(suspects);
    return error;
}

static struct error *prescan_frames(struct prescan *prescan)
{
    struct align_plan *plan = prescan->plan;
    size_t count = plan->input->frame_count, spare = count - prescan->group_frames;
    bool finds_spikes = !plan->settings->keep_spikes && !plan->settings->shifts;
    /* The seed comes from the middle, which the other frames have drifted least from. */
    struct error *error = prescan_group(prescan, spare / 2, &prescan->groups[0]);
    size_t later = spare / 2 + size_max(prescan->group_frames, spare / 4);
    if (!error && finds_spikes && count > 1)
        error = prescan_group(prescan, later <= spare ? later : 0, &prescan->groups[1]);
    size_t attempts = size_min(count, SEED_ATTEMPTS);
    for (size_t i = 0; !error && !prescan->has_seed && i < attempts; i++)
        if (try_reading(prescan, i * count / attempts, 1))
            error = offer_seed(prescan, 0);
    if (!error && prescan->has_seed)
        error = replace_odd_seed(prescan);
    if (!error)
        error = mask_stuck_pixels(prescan);
    return error ? error
                 : contrast_measure(&plan->cleaning, prescan->seed, finds_spikes ? SPIKE_SHARE : 0,
                                    NULL);
}

/* `source` has the image's format and level. */
static struct error *take_reference(struct align_plan *plan, struct clean_problem source,
                                    const void *image)
{
    plan->reference = calloc(plan->pixels, sizeof *plan->reference);
    plan->given_reference = calloc(plan->pixels, sizeof *plan->given_reference);
    if (!plan->reference || !plan->given_reference)
        return error_out_of_memory();
    for (size_t i = 0; i < plan->pixels; i++) {
        plan->reference[i] = clean_load(&source, image, source.frame.type, i);
        plan->given_reference[i] =
            isnan(plan->reference[i]) ? NAN : (float)pixel_load(image, source.frame.type, i);
    }
    source.frame.type = PIXEL_F32;
    plan->reference_cleaning = (struct clean_problem){source.frame, 0, 1, source.least_spike};
    return NULL;
}

static struct error *take_frame(struct prescan *prescan, size_t frame)
{
    struct align_plan *plan = prescan->plan;
    const struct analysis_input *input = plan->input;
    if (frame >= input->input_frame_count)
        return error_refused("there is no frame %zu; the input has %zu, which count from 0", frame,
                             input->input_frame_count);
    struct clean_problem own = {plan->cleaning.frame};
    bool is_blank = false;
    struct error *error = input->read_frames(input->context, frame, 1, prescan->frames);
    if (!error)
        error = contrast_measure(&own, prescan->frames, 0, &is_blank);
    if (!error && is_blank)
        error = error_refused("frame %zu is blank; name another by its number, or use mean", frame);
    plan->reference_item = size_min(
        (frame - size_min(frame, input->first_frame)) / input->frame_step, input->frame_count - 1);
    struct clean_problem source = plan->cleaning;
    if (contrast_is_flooded(&source, own.offset))
        source.offset = own.offset;
    return error ? error : take_reference(plan, source, prescan->frames);
}

static struct error *take_image(struct align_plan *plan, const char *name)
{
    struct image image = {0};
    plan->reference_item = 0;
    struct clean_problem own = {plan->cleaning.frame};
    own.frame.type = PIXEL_F64;
    bool is_blank = false;
    struct error *error = analysis_load_frame(plan->input, name, &image);
    if (!error)
        error = contrast_measure(&own, image.pixels, plan->settings->keep_spikes ? 0 : SPIKE_SHARE,
                                 &is_blank);
    if (!error && is_blank)
        error = error_refused("%s is constant, so nothing can be aligned to it", name);
    if (!error)
        error = take_reference(plan, own, image.pixels);
    free(image.pixels);
    return error;
}

static struct error *choose_reference(struct prescan *prescan)
{
    struct align_plan *plan = prescan->plan;
    const struct reference_choice *choice = &plan->settings->reference;
    if (plan->settings->shifts || choice->kind == ONTO_PREVIOUS)
        return NULL;
    if (choice->kind == ONTO_MEAN)
        return take_reference(plan, plan->cleaning, prescan->seed);
    if (choice->kind == ONTO_IMAGE)
        return take_image(plan, choice->text);
    return take_frame(prescan,
                      choice->kind == ONTO_FIRST ? plan->input->first_frame : choice->frame);
}

struct error *align_prescan(struct align_plan *plan)
{
    plan->cleaning.frame = plan->input->frame;
    struct error *error = plan->settings->shifts ? NULL : align_mask_steady_values(plan);
    if (error)
        return error;
    struct prescan prescan = {plan, plan->pixels * pixel_size(plan->input->frame.type)};
    prescan.group_frames = size_clamp(
        size_min(plan->input->frame_count / 3, GROUP_BYTES / prescan.frame_bytes), 1, GROUP_FRAMES);
    prescan.frames = calloc(prescan.group_frames, prescan.frame_bytes);
    prescan.seed = calloc(1, prescan.frame_bytes);
    error = prescan.frames && prescan.seed ? prescan_frames(&prescan) : error_out_of_memory();
    free(prescan.groups[0].mean);
    free(prescan.groups[1].mean);
    if (!error)
        error = error_add_context(choose_reference(&prescan), "--reference");
    free(prescan.frames);
    free(prescan.seed);
    return error;
}
