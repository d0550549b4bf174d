/* A detector marks its gaps and its dead pixels with the least or the greatest value that it has.
 */
#include <float.h>
#include <stdlib.h>

#include "analysis/align/align.h"

enum { MOST_FRAMES = 32, LEAST_FRAMES = 4 };
#define MOST_BYTES (256 * MEBIBYTE)

/* Black around a specimen, or no photon, is at an end too. But then the pixels beside are often at
 * that end themselves, so often that they might be in every frame by this chance or more. */
#define GREATEST_CHANCE 1e-3

enum end { END_LOW, END_HIGH, END_COUNT };

struct census {
    const struct align_plan *plan;
    struct value_limits range;
    uint8_t *hits[END_COUNT]; /* for each pixel, the frames that have it at that end */
    uint8_t frames;
};

static struct value_limits finite_range(enum pixel_type type)
{
    double largest = type == PIXEL_F16 ? LARGEST_HALF : type == PIXEL_F32 ? FLT_MAX : DBL_MAX;
    return pixel_is_integer(type) ? pixel_range(type) : (struct value_limits){-largest, largest};
}

/* Returns how many pixels have been at one end in every frame so far. */
SHARED_INLINE size_t count_hits(struct census *census, const void *frame, enum pixel_type type)
{
    uint8_t *low = census->hits[END_LOW], *high = census->hits[END_HIGH], frames = ++census->frames;
    struct value_limits range = census->range;
    size_t steady = 0, pixels = census->plan->pixels;
    for (size_t i = 0; i < pixels; i++) {
        double value = pixel_load(frame, type, i);
        low[i] += value == range.least;
        high[i] += value == range.most;
        steady += (low[i] == frames) | (high[i] == frames);
    }
    return steady;
}

static bool is_constant(const char *frame, size_t bytes, size_t pixel_bytes)
{
    return memcmp(frame, frame + pixel_bytes, bytes - pixel_bytes) == 0;
}

/* Blank frames, and those that cannot be read, say nothing. Returns false if no pixel is left. */
static bool take_census(struct census *census, void *frame)
{
    const struct analysis_input *input = census->plan->input;
    size_t pixel_bytes = pixel_size(input->stored_type), bytes = census->plan->pixels * pixel_bytes;
    size_t count =
        size_min(input->frame_count, size_clamp(MOST_BYTES / bytes, LEAST_FRAMES, MOST_FRAMES));
    for (size_t i = 0; i < count; i++) {
        size_t selected = i * (input->frame_count - 1) / size_max(count - 1, 1);
        struct error *unread = input->read_stored_frames(
            input->context, input->first_frame + selected * input->frame_step, 1, frame);
        bool counts = !unread && !is_constant(frame, bytes, pixel_bytes);
        error_free(unread);
        if (counts &&
            !(input->stored_type == PIXEL_U16  ? count_hits(census, frame, PIXEL_U16)
              : input->stored_type == PIXEL_U8 ? count_hits(census, frame, PIXEL_U8)
                                               : count_hits(census, frame, input->stored_type)))
            return false;
    }
    return census->frames > 1;
}

/* From how often the pixels that border on the steady ones are at the same end. */
static double chance_of_steadiness(const struct census *census, const uint8_t *hits)
{
    struct shape shape = census->plan->input->frame.shape;
    const size_t strides[] = {(size_t)shape.size[AXIS_Y] * (size_t)shape.size[AXIS_X],
                              (size_t)shape.size[AXIS_X], 1};
    size_t borders = 0, border_hits = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        size_t stride = strides[axis], span = stride * (size_t)shape.size[axis];
        for (size_t first = 0; first < census->plan->pixels; first += span)
            for (size_t i = first; i + stride < first + span; i++) {
                bool is_border =
                    (hits[i] == census->frames) != (hits[i + stride] == census->frames);
                borders += is_border;
                border_hits += is_border ? (size_t)int_min(hits[i], hits[i + stride]) : 0;
            }
    }
    return borders ? pow((double)border_hits / (double)(borders * census->frames), census->frames)
                   : 1;
}

/* A drawing in black and white would have nothing left. */
static bool leaves_contrast(const struct census *census, const bool masks[END_COUNT],
                            const void *frame)
{
    const struct analysis_input *input = census->plan->input;
    double first = NAN;
    for (size_t i = 0; i < census->plan->pixels; i++) {
        if ((masks[END_LOW] && census->hits[END_LOW][i] == census->frames) ||
            (masks[END_HIGH] && census->hits[END_HIGH][i] == census->frames))
            continue;
        double value = pixel_load(frame, input->stored_type, i);
        if (value < first || value > first)
            return true;
        first = isnan(value) ? first : value;
    }
    return false;
}

struct error *align_mask_range_ends(struct align_plan *plan)
{
    enum pixel_type type = plan->input->stored_type;
    size_t pixel_bytes = pixel_size(type);
    uint8_t *frame = calloc(plan->pixels, pixel_bytes + END_COUNT);
    if (!frame)
        return error_out_of_memory();
    uint8_t *hits = frame + plan->pixels * pixel_bytes;
    struct census census = {plan, finite_range(type), {hits, hits + plan->pixels}};
    bool has_any = take_census(&census, frame), masks[END_COUNT];
    for (int end = 0; end < END_COUNT; end++)
        masks[end] = has_any && chance_of_steadiness(&census, census.hits[end]) < GREATEST_CHANCE;
    has_any =
        has_any && (is_constant((const char *)frame, plan->pixels * pixel_bytes, pixel_bytes) ||
                    leaves_contrast(&census, masks, frame));
    struct error *error = NULL;
    for (int end = 0; has_any && end < END_COUNT; end++)
        for (size_t i = 0; !error && masks[end] && i < plan->pixels; i++)
            if (census.hits[end][i] == census.frames)
                error = align_mask_stuck_pixel(plan, i);
    free(frame);
    return error;
}
