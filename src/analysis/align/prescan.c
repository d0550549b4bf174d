/* What is learnt from a few frames before the first pass. */
#include <stdlib.h>

#include "analysis/align/align.h"
#include "analysis/common/contrast.h"
#include "base/host.h"
#include "base/simd.h"
#include "base/thread_pool.h"

enum { GROUP_FRAMES = 4, SEED_ATTEMPTS = 32 };
#define GROUP_BYTES (256 * MEBIBYTE)

/* The shares of pixels that may be spikes in one frame, and stuck in all. */
#define SPIKE_SHARE 0.001
#define STUCK_SHARE 0.01

/* A frame is typical if its contrast is within this many octaves of the median. */
enum { TYPICAL_OCTAVES = 3 };

/* The mean of a few frames in a row. */
struct group {
    size_t first;
    bool was_tried, was_read;
    struct clean_problem cleaning;
    double *mean; /* and then room for a row; NULL if no stuck pixels are looked for */
};

/* A frame that the seed is compared with. */
struct witness {
    size_t item;
    bool is_blank; /* or unreadable */
    struct clean_problem cleaning;
};

struct prescan {
    struct align_plan *plan;
    int threads;
    size_t frame_bytes, group_frames, witness_count;
    char *frames; /* a group's, and with several threads then one for each witness */
    void *seed;   /* a frame that is not blank, if there is one */
    bool has_seed;
    size_t first_read; /* the item that `frames` starts with */
    double seed_offset, seed_scale;
    struct group groups[2];
    struct witness witnesses[WITNESSES];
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
static bool try_reading_into(const struct prescan *prescan, size_t selected, size_t count,
                             void *frames)
{
    const struct analysis_input *input = prescan->plan->input;
    struct error *error = input->read_frames(
        input->context, input->first_frame + selected * input->frame_step, count, frames);
    bool was_read = !error;
    error_free(error);
    return was_read;
}

static bool try_reading(struct prescan *prescan, size_t selected, size_t count)
{
    prescan->first_read = selected;
    return try_reading_into(prescan, selected, count, prescan->frames);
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

static struct error *hear_witness(struct prescan *prescan, size_t index)
{
    size_t count = prescan->plan->input->frame_count, stride = witness_stride(count);
    struct witness *witness = &prescan->witnesses[index];
    *witness =
        (struct witness){(count - (prescan->witness_count - 1) * stride) / 2 + index * stride,
                         .is_blank = true, .cleaning = {prescan->plan->cleaning.frame}};
    size_t room = prescan->threads > 1 ? prescan->group_frames + index : 0;
    void *frame = prescan->frames + room * prescan->frame_bytes;
    return try_reading_into(prescan, witness->item, 1, frame)
               ? contrast_glance(&witness->cleaning, frame, 0, &witness->is_blank)
               : NULL;
}

/* The seed sets the units of every frame, so it must not be a flash, a flood or a closed shutter.
 */
static struct error *replace_odd_seed(struct prescan *prescan)
{
    size_t frames[WITNESSES], found = 0;
    struct clean_problem witnesses[WITNESSES];
    for (size_t i = 0; i < prescan->witness_count; i++) {
        frames[found] = prescan->witnesses[i].item;
        witnesses[found] = prescan->witnesses[i].cleaning;
        found += !prescan->witnesses[i].is_blank;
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

SIMD_CLONES static void take_mean(const struct prescan *prescan, double *mean)
{
    const struct frame_format *format = &prescan->plan->cleaning.frame;
    int width = format->shape.size[AXIS_X];
    double *loaded = mean + prescan->plan->pixels, share = 1 / (double)prescan->group_frames;
    for (size_t i = 0; i < shape_rows(format->shape); i++, mean += width) {
        memset(mean, 0, (size_t)width * sizeof *mean);
        for (size_t frame = 0; frame < prescan->group_frames; frame++) {
            frame_load_row(format, prescan->frames, frame, shape_row_start(format->shape, i), width,
                           loaded);
#pragma omp simd
            for (int x = 0; x < width; x++)
                mean[x] += loaded[x] * share;
        }
    }
}

static struct error *prescan_group(struct prescan *prescan, struct group *group)
{
    const struct frame_format *format = &prescan->plan->cleaning.frame;
    if (group->was_tried)
        return NULL;
    group->was_tried = true;
    group->was_read = try_reading(prescan, group->first, prescan->group_frames);
    struct error *error = NULL;
    if (group->was_read && group->mean) {
        take_mean(prescan, group->mean);
        group->cleaning = (struct clean_problem){{format->axis_count, format->shape, PIXEL_F64}};
        error = contrast_glance(&group->cleaning, group->mean, STUCK_SHARE, NULL);
    }
    for (size_t frame = 0; !error && group->was_read && frame < prescan->group_frames; frame++)
        error = offer_seed(prescan, frame);
    return error;
}

/* The pixels of a row that may be spikes. */
SIMD_CLONES static void find_suspects(const struct group *group, size_t row, uint8_t *suspects)
{
    struct shape shape = group->cleaning.frame.shape;
    size_t width = (size_t)shape.size[AXIS_X];
    double scale = group->cleaning.scale;
    float least_spike = group->cleaning.least_spike;
    const double *line = group->mean + row * width;
    memset(suspects, true, width);
    size_t end = row > 0 && row + 1 < shape_rows(shape) ? width - 1 : 1;
#pragma omp simd
    for (size_t x = 1; x < end; x++) {
        const double *at = line + x;
        suspects[x] =
            !is_plainly_clean(0, (float)((at[-1] - *at) * scale), (float)((at[1] - *at) * scale),
                              (float)((*(at - width) - *at) * scale),
                              (float)((at[width] - *at) * scale), least_spike);
    }
}

/* A spike in the same place at two times is the detector's, and would hold the frames still. Means
 * show one that is too faint to stand out in each frame. Without one in the first, the second need
 * not be read. `suspects` is room for a row. */
static struct error *mask_stuck_row(struct prescan *prescan, size_t row, uint8_t *suspects)
{
    struct group *groups = prescan->groups;
    struct shape shape = prescan->plan->input->frame.shape;
    const uint8_t *end = suspects + shape.size[AXIS_X];
    find_suspects(&groups[0], row, suspects);
    struct point at = shape_row_start(shape, row);
    struct error *error = NULL;
    for (const uint8_t *next = suspects;
         !error && (next = memchr(next, true, (size_t)(end - next))); next++) {
        at.at[AXIS_X] = (int)(next - suspects);
        if (!contrast_is_spike(&groups[0].cleaning, groups[0].mean, at))
            continue;
        error = prescan_group(prescan, &groups[1]);
        if (!error && groups[1].was_read &&
            contrast_is_spike(&groups[1].cleaning, groups[1].mean, at))
            error = align_mask_stuck_pixel(prescan->plan, shape_index(shape, at));
    }
    return error;
}

static struct error *mask_stuck_pixels(struct prescan *prescan)
{
    if (!prescan->groups[0].mean || !prescan->groups[0].was_read)
        return NULL;
    struct shape shape = prescan->plan->input->frame.shape;
    uint8_t *suspects = calloc((size_t)shape.size[AXIS_X], sizeof *suspects);
    if (!suspects)
        return error_out_of_memory();
    struct error *error = NULL;
    for (size_t row = 0; !error && row < shape_rows(shape); row++)
        error = mask_stuck_row(prescan, row, suspects);
    free(suspects);
    return error;
}

static bool finds_spikes(const struct align_plan *plan)
{
    return !plan->settings->keep_spikes && !plan->settings->shifts;
}

static struct error *take_look(void *context, size_t index, int thread)
{
    (void)thread;
    struct prescan *prescan = context;
    return index ? hear_witness(prescan, index - 1) : prescan_group(prescan, &prescan->groups[0]);
}

static struct error *prescan_frames(struct prescan *prescan)
{
    struct align_plan *plan = prescan->plan;
    size_t count = plan->input->frame_count;
    struct error *error =
        thread_pool_run_once(prescan->threads, take_look, prescan, 1 + prescan->witness_count);
    if (!error && !prescan->has_seed && prescan->groups[1].mean)
        error = prescan_group(prescan, &prescan->groups[1]);
    size_t attempts = size_min(count, SEED_ATTEMPTS);
    for (size_t i = 0; !error && !prescan->has_seed && i < attempts; i++)
        if (try_reading(prescan, i * count / attempts, 1))
            error = offer_seed(prescan, 0);
    if (!error && prescan->has_seed)
        error = replace_odd_seed(prescan);
    if (!error)
        error = mask_stuck_pixels(prescan);
    double spike_share = finds_spikes(plan) ? SPIKE_SHARE : 0;
    return error ? error : contrast_measure(&plan->cleaning, prescan->seed, spike_share, NULL);
}

SHARED_INLINE void load_pixels(struct clean_problem source, const void *image, enum pixel_type type,
                               float *clean, float *given)
{
    size_t pixels = shape_volume(source.frame.shape);
#pragma omp simd
    for (size_t i = 0; i < pixels; i++) {
        float value = (float)pixel_load(image, type, i);
        clean[i] = clean_load(&source, image, type, i);
        given[i] = isnan(clean[i]) ? NAN : value;
    }
}

/* `source` has the image's format and level. */
SIMD_CLONES static struct error *take_reference(struct align_plan *plan,
                                                struct clean_problem source, const void *image)
{
    plan->reference = host_allocate(plan->pixels * sizeof *plan->reference);
    plan->given_reference = host_allocate(plan->pixels * sizeof *plan->given_reference);
    if (!plan->reference || !plan->given_reference)
        return error_out_of_memory();
    WITH_WORKING_TYPE(source.frame.type, type,
                      load_pixels(source, image, type, plan->reference, plan->given_reference));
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

/* Free its arrays after an error too. */
static struct error *open_prescan(struct prescan *prescan)
{
    const struct align_plan *plan = prescan->plan;
    size_t count = plan->input->frame_count;
    prescan->threads = plan->input->reads_at_once ? threads_for(plan, WITNESSES * plan->pixels) : 1;
    prescan->frame_bytes = plan->pixels * pixel_size(plan->input->frame.type);
    prescan->group_frames =
        size_clamp(size_min(count / 3, GROUP_BYTES / prescan->frame_bytes), 1, GROUP_FRAMES);
    prescan->witness_count = count > 1 ? size_min(count, WITNESSES) : 0;
    /* The seed comes from the middle, which the other frames have drifted least from. */
    size_t spare = count - prescan->group_frames;
    size_t later = spare / 2 + size_max(prescan->group_frames, spare / 4);
    prescan->groups[0].first = spare / 2;
    prescan->groups[1].first = later <= spare ? later : 0;
    size_t frames = prescan->group_frames + (prescan->threads > 1 ? prescan->witness_count : 0);
    prescan->frames = host_allocate(frames * prescan->frame_bytes);
    prescan->seed = calloc(1, prescan->frame_bytes);
    bool has_room = prescan->frames && prescan->seed;
    size_t mean_size = plan->pixels + (size_t)plan->input->frame.shape.size[AXIS_X];
    for (size_t i = 0; finds_spikes(plan) && count > 1 && i < ARRAY_LENGTH(prescan->groups); i++) {
        prescan->groups[i].mean = host_allocate(mean_size * sizeof(double));
        has_room &= prescan->groups[i].mean != NULL;
    }
    return has_room ? NULL : error_out_of_memory();
}

struct error *align_prescan(struct align_plan *plan)
{
    plan->cleaning.frame = plan->input->frame;
    struct error *error = plan->settings->shifts ? NULL : align_mask_steady_values(plan);
    if (error)
        return error;
    struct prescan prescan = {plan};
    error = open_prescan(&prescan);
    if (!error)
        error = prescan_frames(&prescan);
    free(prescan.groups[0].mean);
    free(prescan.groups[1].mean);
    if (!error)
        error = error_add_context(choose_reference(&prescan), "--reference");
    free(prescan.frames);
    free(prescan.seed);
    return error;
}
