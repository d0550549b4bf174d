/* A detector marks its gaps and its dead pixels with the least or the greatest value that it has,
 * and programs pad frames with a value of their choice. */
#include <float.h>
#include <stdlib.h>

#include "analysis/align/align.h"
#include "base/simd.h"

enum { MOST_FRAMES = 32, LEAST_FRAMES = 4 };
#define MOST_BYTES (256 * MEBIBYTE)

/* Black around a specimen, or no photon, is steady too. But then the pixels beside often have
 * that value themselves, so often that they might be in every frame by this chance or more. */
#define GREATEST_CHANCE 1e-3

enum { MARKER_LOW, MARKER_HIGH, MARKER_PADDING, MARKER_COUNT };

/* Padding has at least so many pixels in a row. */
enum { PADDING_RUN = 8 };

struct census {
    const struct align_plan *plan;
    double markers[MARKER_COUNT];
    uint8_t *hits[MARKER_COUNT]; /* for each pixel, the frames in which it has that marker */
    uint8_t frames;
};

static struct value_limits finite_range(enum pixel_type type)
{
    double largest = type == PIXEL_F16 ? LARGEST_HALF : type == PIXEL_F32 ? FLT_MAX : DBL_MAX;
    return pixel_is_integer(type) ? pixel_range(type) : (struct value_limits){-largest, largest};
}

/* Returns whether any pixel has had the marker in every frame so far. */
SHARED_INLINE bool count_hits(const struct census *census, const void *frame, enum pixel_type type,
                              int marker)
{
    uint8_t *hits = census->hits[marker], frames = census->frames, any = 0;
    const double value = census->markers[marker];
    const size_t pixels = census->plan->pixels;
    if (type == PIXEL_U8 || type == PIXEL_U16) {
        const uint16_t whole = (uint16_t)value;
#pragma omp simd reduction(| : any)
        for (size_t i = 0; i < pixels; i++) {
            hits[i] += (type == PIXEL_U8 ? ((const uint8_t *)frame)[i]
                                         : ((const uint16_t *)frame)[i]) == whole;
            any |= hits[i] == frames;
        }
        return any;
    }
    for (size_t i = 0; i < pixels; i++) {
        hits[i] += pixel_load(frame, type, i) == value;
        any |= hits[i] == frames;
    }
    return any;
}

/* A marker that no pixel keeps becomes NaN. Returns whether one is left. */
SIMD_CLONES static bool count_frame(struct census *census, const void *frame)
{
    enum pixel_type type = census->plan->input->stored_type;
    bool has_any = false;
    census->frames++;
    for (int marker = 0; marker < MARKER_COUNT; marker++) {
        bool is_kept = !isnan(census->markers[marker]) &&
                       (type == PIXEL_U16   ? count_hits(census, frame, PIXEL_U16, marker)
                        : type == PIXEL_U8  ? count_hits(census, frame, PIXEL_U8, marker)
                        : type == PIXEL_F32 ? count_hits(census, frame, PIXEL_F32, marker)
                                            : count_hits(census, frame, type, marker));
        census->markers[marker] = is_kept ? census->markers[marker] : NAN;
        has_any |= is_kept;
    }
    return has_any;
}

static bool is_constant(const char *frame, size_t bytes, size_t pixel_bytes)
{
    return memcmp(frame, frame + pixel_bytes, bytes - pixel_bytes) == 0;
}

/* Boyer and Moore's, for the value that most runs have. */
struct vote {
    double leader;
    size_t lead;
};

SHARED_INLINE void vote_for_run(const struct census *census, const void *frame,
                                enum pixel_type type, size_t first, size_t stride,
                                struct vote *vote)
{
    if (first + (PADDING_RUN - 1) * stride >= census->plan->pixels)
        return;
    double value = pixel_load(frame, type, first);
    /* Neighbours in a dim frame are equal too often for a branch on each to be guessed. */
    int equals = 0;
    for (size_t i = 1; i < PADDING_RUN; i++) {
        equals += pixel_load(frame, type, first + i * stride) == value;
        if (i % 4 == 3 && equals < (int)i)
            return;
    }
    if (value == census->markers[MARKER_LOW] || value == census->markers[MARKER_HIGH])
        return;
    vote->leader = vote->lead ? vote->leader : value;
    vote->lead = value == vote->leader ? vote->lead + 1 : vote->lead - 1;
}

/* From runs of equal pixels along x and y; NaN if there are none. */
SHARED_INLINE double find_padding(const struct census *census, const void *frame,
                                  enum pixel_type type)
{
    size_t width = (size_t)census->plan->input->frame.shape.size[AXIS_X],
           pixels = census->plan->pixels;
    struct vote vote = {NAN};
    for (size_t first = 0; first < pixels; first += PADDING_RUN)
        vote_for_run(census, frame, type, first, 1, &vote);
    for (size_t row = 0; row < pixels; row += PADDING_RUN * width)
        for (size_t x = 0; x < width; x++)
            vote_for_run(census, frame, type, row + x, width, &vote);
    return vote.leader;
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
        if (counts && census->frames == 0)
            census->markers[MARKER_PADDING] = input->stored_type == PIXEL_U16
                                                  ? find_padding(census, frame, PIXEL_U16)
                                                  : find_padding(census, frame, input->stored_type);
        if (counts && !count_frame(census, frame))
            return false;
    }
    return census->frames > 1;
}

/* From how often the pixels that border on the steady ones have the same marker. */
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
static bool leaves_contrast(const struct census *census, const bool masks[MARKER_COUNT],
                            const void *frame)
{
    const struct analysis_input *input = census->plan->input;
    double first = NAN;
    for (size_t i = 0; i < census->plan->pixels; i++) {
        bool is_masked = false;
        for (int marker = 0; marker < MARKER_COUNT; marker++)
            is_masked |= masks[marker] && census->hits[marker][i] == census->frames;
        if (is_masked)
            continue;
        double value = pixel_load(frame, input->stored_type, i);
        if (value < first || value > first)
            return true;
        first = isnan(value) ? first : value;
    }
    return false;
}

struct error *align_mask_steady_values(struct align_plan *plan)
{
    enum pixel_type type = plan->input->stored_type;
    size_t pixel_bytes = pixel_size(type);
    uint8_t *frame = calloc(plan->pixels, pixel_bytes + MARKER_COUNT);
    if (!frame)
        return error_out_of_memory();
    uint8_t *hits = frame + plan->pixels * pixel_bytes;
    struct value_limits range = finite_range(type);
    struct census census = {
        plan, {range.least, range.most, NAN}, {hits, hits + plan->pixels, hits + 2 * plan->pixels}};
    bool has_any = take_census(&census, frame), masks[MARKER_COUNT];
    for (int marker = 0; marker < MARKER_COUNT; marker++)
        masks[marker] = has_any && !isnan(census.markers[marker]) &&
                        chance_of_steadiness(&census, census.hits[marker]) < GREATEST_CHANCE;
    has_any =
        has_any && (is_constant((const char *)frame, plan->pixels * pixel_bytes, pixel_bytes) ||
                    leaves_contrast(&census, masks, frame));
    struct error *error = NULL;
    for (int marker = 0; has_any && marker < MARKER_COUNT; marker++)
        for (size_t i = 0; !error && masks[marker] && i < plan->pixels; i++)
            if (census.hits[marker][i] == census.frames)
                error = align_mask_stuck_pixel(plan, i);
    free(frame);
    return error;
}
