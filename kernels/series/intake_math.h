/* From frames to the rows of tier 0, and what is summed of those as they come. */
#ifndef SLABCORR_KERNELS_INTAKE_MATH_H
#define SLABCORR_KERNELS_INTAKE_MATH_H

#include "common/reduce.h"
#include "series/tracks.h"

/* Loads that a GPU's thread has under way. */
enum { AHEAD = COOPERATIVE_STRIDE == 1 ? 1 : 16 };

struct frames_call {
    const void *frames; /* NULL if they are unreadable */
    enum pixel_type type;
    size_t frame_values, first_pixel; /* of what it has of each frame */
    uint32_t first, count;
    const uint8_t *mask; /* NULL for spectra */
    double *weights;     /* for all frames: 0 if it is dead, and negative until it is judged */
    int64_t *votes;
    bool are_plain_counts; /* whole numbers, and every frame's weight is 1 */
};

SHARED_INLINE double valid_or(double value, double otherwise)
{
    return fabs(value) <= SERIES_MOST_VALUE ? value : otherwise;
}

SHARED_INLINE void judge_frame(const struct frames_call *call, size_t frame)
{
    enum { AT_ONCE = 8 * COOPERATING_THREADS };
    double *weight = call->weights + call->first + frame, own = *weight, is_live = 0;
    for (size_t start = 0; call->frames && own < 0 && is_live == 0 && start < call->frame_values;
         start += AT_ONCE) {
        SHARE_OUT(i, (int)size_min(AT_ONCE, call->frame_values - start)) {
            size_t pixel = start + (size_t)i;
            double value = pixel_load(call->frames, call->type, frame * call->frame_values + pixel);
            if (!call->mask[call->first_pixel + pixel] && !isnan(valid_or(value, NAN)))
                is_live = 1;
        }
        is_live = cooperative_max(is_live);
    }
    if (COOPERATIVE_RANK != 0 || (call->frames && own >= 0))
        return;
    *weight = -own * is_live;
    if (is_live == 0)
        call->votes[frame] = call->frames ? VOTE_EMPTY : VOTE_UNREADABLE;
}

struct pixel_sums_call {
    struct frames_call frames;
    size_t first_pixel, pixel_count;
    bool has_gains;
    double *sums; /* NaN once a pixel is invalid */
};

SHARED_INLINE uint32_t count_load(const void *values, enum pixel_type type, size_t index)
{
    return type == PIXEL_U8 ? ((const uint8_t *)values)[index] : ((const uint16_t *)values)[index];
}

SHARED_INLINE void count_store(void *values, enum pixel_type type, size_t index, uint32_t count)
{
    if (type == PIXEL_U8)
        ((uint8_t *)values)[index] = (uint8_t)count;
    else
        ((uint16_t *)values)[index] = (uint16_t)count;
}

SHARED_INLINE void sum_pixels_of(const struct pixel_sums_call *call, size_t first, int count,
                                 enum pixel_type type, bool are_counts)
{
    enum { OWN = COOPERATING_THREADS / COOPERATIVE_STRIDE };
    const struct frames_call *in = &call->frames;
    if (COOPERATIVE_RANK >= count)
        return;
    first += (size_t)COOPERATIVE_RANK;
    count = OWN == 1 ? 1 : count;
    double sums[OWN];
    uint32_t counts[OWN] = {0}; /* a batch has fewer than 2^16 frames */
    for (int i = 0; i < count; i++)
        sums[i] = call->sums[first + (size_t)i];
    size_t at = call->first_pixel - in->first_pixel + first;
    for (uint32_t start = 0; start < in->count; start += AHEAD) {
        ROWS_UNROLLED
        for (uint32_t ahead = 0; ahead < AHEAD; ahead++) {
            uint32_t frame = (uint32_t)size_min(start + ahead, in->count - 1);
            double weight = in->weights[in->first + frame];
            bool adds = (weight > 0) & (start + ahead == frame);
            for (int i = 0; i < count; i++) {
                size_t own = at + frame * in->frame_values + (size_t)i;
                if (are_counts) {
                    counts[i] += count_load(in->frames, type, own) & (adds ? UINT32_MAX : 0);
                } else {
                    double value = valid_or(pixel_load(in->frames, type, own), NAN);
                    sums[i] += adds ? weight * value : 0;
                }
            }
        }
    }
    for (int i = 0; i < count; i++)
        call->sums[first + (size_t)i] = sums[i] + counts[i];
}

SHARED_INLINE void sum_pixels(const struct pixel_sums_call *call, size_t index)
{
    size_t first = index * COOPERATING_THREADS;
    int count = threads_share(index, call->pixel_count);
    if (call->has_gains)
        sum_pixels_of(call, first, count, call->frames.type, false);
    else
        WITH_WORKING_TYPE(call->frames.type, type,
                          sum_pixels_of(call, first, count, type, type < PIXEL_F16));
}

/* As sum_pixels, for plain counts in whole words. A word's even and odd values are added apart, so
 * that the sums of a run have room. */
SHARED_INLINE void sum_words_of(const struct pixel_sums_call *call, size_t word, int per_word)
{
    enum { RUN = 16 };
    const struct frames_call *in = &call->frames;
    const uint32_t *at = (const uint32_t *)in->frames +
                         (call->first_pixel - in->first_pixel) / (size_t)per_word + word;
    uint32_t mask = per_word == 4 ? 0x00FF00FF : UINT16_MAX, counts[4] = {0, 0, 0, 0};
    size_t stride = in->frame_values / (size_t)per_word;
    for (uint32_t start = 0; start < in->count; start += RUN) {
        uint32_t even = 0, odd = 0;
        ROWS_UNROLLED
        for (uint32_t i = 0; i < RUN; i++, at += stride) {
            uint32_t values = start + i < in->count ? *at : 0;
            even += values & mask;
            odd += values >> 32 / per_word & mask;
        }
        counts[0] += per_word == 4 ? even & UINT16_MAX : even;
        counts[1] += per_word == 4 ? odd & UINT16_MAX : odd;
        counts[2] += even >> 16;
        counts[3] += odd >> 16;
    }
    for (int i = 0; i < per_word; i++)
        call->sums[word * (size_t)per_word + (size_t)i] += counts[i];
}

SHARED_INLINE void sum_words(const struct pixel_sums_call *call, size_t index)
{
    bool are_bytes = call->frames.type == PIXEL_U8;
    SHARE_OUT(i, threads_share(index, call->pixel_count / (are_bytes ? 4 : 2))) {
        if (are_bytes)
            sum_words_of(call, index * COOPERATING_THREADS + (size_t)i, 4);
        else
            sum_words_of(call, index * COOPERATING_THREADS + (size_t)i, 2);
    }
}

/* A GPU's thread has several pixels, whose loads are under way together. */
enum {
    PIXELS_PER_INDEX = 4 * COOPERATING_THREADS,
    OWN_PIXELS = PIXELS_PER_INDEX / COOPERATIVE_STRIDE
};

SHARED_INLINE size_t pixel_indices(size_t pixels)
{
    return size_divide_up(pixels, PIXELS_PER_INDEX);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `own` is declared */
#define PIXEL(own) ((size_t)(COOPERATIVE_RANK + (own) * COOPERATIVE_STRIDE))
#define EACH_PIXEL(own, count)                                                                     \
    ROWS_UNROLLED for (int own = 0; (own) < (COOPERATIVE_STRIDE == 1 ? (count) : OWN_PIXELS);      \
                       (own)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A GPU's threads beyond the pixels load the last again. */
SHARED_INLINE size_t pixel_within(int own, int count)
{
    return COOPERATIVE_STRIDE == 1 ? PIXEL(own) : size_min(PIXEL(own), (size_t)count - 1);
}

struct field_call {
    struct frames_call frames;
    const double *background, *taper;
    float *fields;
    size_t field_stride;
};

/* They share the loads of the background and taper, which are several times a frame's size. */
enum { FIELDS_PER_INDEX = 4 };

SHARED_INLINE size_t field_indices(const struct frames_call *frames)
{
    return pixel_indices(frames->frame_values) * size_divide_up(frames->count, FIELDS_PER_INDEX);
}

SHARED_INLINE void load_field_of(const struct field_call *call, size_t index, enum pixel_type type)
{
    const struct frames_call *in = &call->frames;
    uint32_t shares = (uint32_t)size_divide_up(in->count, FIELDS_PER_INDEX);
    size_t frame = (size_t)((uint32_t)index % shares) * FIELDS_PER_INDEX,
           first = (size_t)((uint32_t)index / shares) * PIXELS_PER_INDEX;
    size_t frames = size_min(FIELDS_PER_INDEX, in->count - frame);
    int count = (int)size_min(PIXELS_PER_INDEX, in->frame_values - first);
    float values[FIELDS_PER_INDEX][OWN_PIXELS];
    ROWS_UNROLLED
    for (size_t i = 0; i < (COOPERATIVE_STRIDE == 1 ? frames : (size_t)FIELDS_PER_INDEX); i++) {
        size_t start = (frame + size_min(i, frames - 1)) * in->frame_values;
        EACH_PIXEL(own, count)
        {
            size_t pixel = first + pixel_within(own, count);
            double value = pixel_load(in->frames, type, start + pixel);
            double background = call->background[pixel], taper = call->taper[pixel];
            value = type < PIXEL_F16 ? value : valid_or(value, background);
            values[i][own] = (float)((value - background) * (in->mask[pixel] ? 0 : taper));
        }
    }
    ROWS_UNROLLED
    for (size_t i = 0; i < FIELDS_PER_INDEX; i++) {
        if (i >= frames)
            break;
        EACH_PIXEL(own, count)
        if (PIXEL(own) < (size_t)count)
            call->fields[(frame + i) * call->field_stride + first + PIXEL(own)] = values[i][own];
    }
}

SHARED_INLINE void load_field(const struct field_call *call, size_t index)
{
    WITH_WORKING_TYPE(call->frames.type, type, load_field_of(call, index, type));
}

/* Its frames must not wrap around the ring. */
struct gather_call {
    struct frames_call frames;
    struct tracks tracks;
    const uint32_t *sources;
    uint32_t lone_frequencies[2];
};

/* A column that takes no part keeps no bit of the first value. */
SHARED_INLINE void find_sources(const struct gather_call *call, int cell, uint32_t *sources,
                                uint32_t *keeps)
{
    const struct frames_call *in = &call->frames;
    EACH_COLUMN(own)
    {
        uint32_t source =
            call->sources[(size_t)call->tracks.cells[cell].cell * CELL + (size_t)COLUMN(own)];
        bool takes_part = source != NO_SOURCE && !(in->mask && in->mask[source]);
        sources[own] = takes_part ? source - (uint32_t)in->first_pixel : 0;
        keeps[own] = takes_part ? UINT32_MAX : 0;
    }
}

SHARED_INLINE void gather_cell_of(const struct gather_call *call, int cell, enum pixel_type type,
                                  enum pixel_type kept)
{
    const struct frames_call *in = &call->frames;
    uint32_t sources[OWN_COLUMNS], keeps[OWN_COLUMNS];
    double factors[OWN_COLUMNS];
    find_sources(call, cell, sources, keeps);
    EACH_COLUMN(own)
    {
        uint32_t point = (sources[own] + (uint32_t)in->first_pixel) / 2;
        bool is_lone = point == call->lone_frequencies[0] || point == call->lone_frequencies[1];
        factors[own] = is_lone ? M_SQRT1_2 : 1;
    }
    void *rows =
        ring_row(cell_at(&call->tracks, (size_t)cell), call->tracks.layout.tiers, in->first);
    for (uint32_t first = 0; first < in->count; first += AHEAD) {
        uint32_t counts[AHEAD][OWN_COLUMNS];
        double values[AHEAD][OWN_COLUMNS];
        ROWS_UNROLLED
        for (uint32_t i = 0; i < AHEAD; i++) {
            uint32_t frame = (uint32_t)size_min(first + i, in->count - 1);
            double weight = in->weights[in->first + frame];
            EACH_COLUMN(own)
            {
                size_t at = frame * in->frame_values + sources[own];
                if (kept < PIXEL_F16) {
                    counts[i][own] =
                        count_load(in->frames, type, at) & (weight > 0 ? keeps[own] : 0);
                } else {
                    double value = pixel_load(in->frames, type, at);
                    value = in->mask ? valid_or(value, 0) : value;
                    values[i][own] = keeps[own] && weight > 0 ? value * factors[own] * weight : 0;
                }
            }
        }
        ROWS_UNROLLED
        for (uint32_t i = 0; i < AHEAD; i++)
            EACH_COLUMN(own)
            {
                size_t at = (size_t)(first + i) * CELL + (size_t)COLUMN(own);
                if (first + i >= in->count)
                    continue;
                if (kept < PIXEL_F16)
                    count_store(rows, kept, at, counts[i][own]);
                else
                    pixel_store(rows, kept, at, values[i][own]);
            }
    }
}

/* As gather_cell_of, for plain counts that keep their type. */
SHARED_INLINE void gather_counts_of(const struct gather_call *call, int cell, enum pixel_type type)
{
    const struct frames_call *in = &call->frames;
    uint32_t sources[OWN_COLUMNS], keeps[OWN_COLUMNS];
    find_sources(call, cell, sources, keeps);
    size_t size = type == PIXEL_U8 ? 1 : 2;
    const char *from = (const char *)in->frames;
    char *rows = (char *)ring_row(cell_at(&call->tracks, (size_t)cell), call->tracks.layout.tiers,
                                  in->first);
    for (uint32_t left = in->count; left > 0;
         left -= (uint32_t)size_min(left, AHEAD), rows += size * AHEAD * CELL) {
        uint32_t counts[AHEAD][OWN_COLUMNS];
        ROWS_UNROLLED
        for (uint32_t i = 0; i < AHEAD; i++, from += in->frame_values * size)
            EACH_COLUMN(own)
        counts[i][own] = i < left ? count_load(from, type, sources[own]) & keeps[own] : 0;
        ROWS_UNROLLED
        for (uint32_t i = 0; i < AHEAD; i++)
            EACH_COLUMN(own)
        if (i < left)
            count_store(rows, type, (size_t)i * CELL + (size_t)COLUMN(own), counts[i][own]);
    }
}

SHARED_INLINE void gather_counts(const struct gather_call *call, size_t index)
{
    SHARE_CELLS(cell, index, call->tracks.cell_count)
    {
        if (call->frames.type == PIXEL_U8)
            gather_counts_of(call, cell, PIXEL_U8);
        else
            gather_counts_of(call, cell, PIXEL_U16);
    }
}

SHARED_INLINE void gather_cell(const struct gather_call *call, size_t index)
{
    SHARE_CELLS(cell, index, call->tracks.cell_count)
    {
        if (call->frames.type == call->tracks.layout.tiers[0].type)
            WITH_WORKING_TYPE(call->frames.type, type, gather_cell_of(call, cell, type, type));
        else
            gather_cell_of(call, cell, call->frames.type, PIXEL_F64);
    }
}

/* Of the rows of tier 0 from `first`. */
struct digest_call {
    struct tracks tracks, sides; /* the latter may have no cells */
    uint32_t first, count;
    const double *weights;
    bool are_spectra;

    size_t region_count;
    int limbs;
    int64_t *sums, *magnitudes; /* optional, and at `first` */

    uint32_t block_frames, block_count;
    const double *block_scales;
    int64_t *overflows;
};

SHARED_INLINE void add_limbs(int64_t *limbs, int count, double value)
{
    for (int limb = count - 1; limb >= 0 && value != 0; limb--) {
        double whole = trunc(ldexp(value, -limb_exponent(count, limb)));
        if (whole != 0)
            reduce_add_shared(limbs + limb, (int64_t)whole);
        value -= ldexp(whole, limb_exponent(count, limb));
    }
}

enum { PIECE_BYTES = 16 };

/* A GPU loads it at once. */
union __attribute__((aligned(PIECE_BYTES))) row_piece {
    uint32_t words[PIECE_BYTES / sizeof(uint32_t)];
    float floats[PIECE_BYTES / sizeof(float)];
    double doubles[PIECE_BYTES / sizeof(double)];
};

/* Sums of counts, or of values or their squares. `magnitude` gets that of the absolute values. */
SHARED_INLINE double sum_part_of(const struct digest_call *call, const struct track_part *part,
                                 uint32_t row, enum pixel_type type, double *magnitude)
{
    enum { WAYS = 4 };
    const int ways = type == PIXEL_F64 ? 2 : WAYS;
    const int pieces = CELL *
                       (type == PIXEL_U8    ? 1
                        : type == PIXEL_U16 ? 2
                        : type == PIXEL_F32 ? 4
                                            : 8) /
                       PIECE_BYTES;
    const char *at =
        ring_row(cell_at(&call->tracks, part->first_cell), call->tracks.layout.tiers, row);
    uint64_t total = 0;
    double sums[WAYS] = {0, 0, 0, 0}, others[WAYS] = {0, 0, 0, 0};
    for (uint32_t cell = 0; cell < part->cell_count; cell++, at += call->tracks.layout.bytes) {
        uint32_t halves = 0;
        ROWS_UNROLLED
        for (int i = 0; i < pieces; i++) {
            union row_piece piece = ((const union row_piece *)at)[i];
            UNROLLED
            for (int way = 0; way < ways; way++) {
                uint32_t word = piece.words[way];
                double value = type == PIXEL_F64 ? piece.doubles[way % 2] : piece.floats[way];
                if (type == PIXEL_U8) {
                    halves += (word & 0x00FF00FF) + (word >> 8 & 0x00FF00FF);
                } else if (type == PIXEL_U16) {
                    halves += (word & UINT16_MAX) + (word >> 16);
                } else {
                    sums[way] += call->are_spectra ? value * value : value;
                    others[way] += fabs(value);
                }
            }
        }
        total += type == PIXEL_U8 ? (halves & UINT16_MAX) + (halves >> 16) : halves;
    }
    *magnitude = (double)total + (others[0] + others[1]) + (others[2] + others[3]);
    return (double)total + (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

SHARED_INLINE void sum_part(const struct digest_call *call, size_t index)
{
    SHARE_OUT(i, threads_share(index, call->tracks.part_count * call->count)) {
        size_t entry = index * COOPERATING_THREADS + (size_t)i, frame = entry % call->count;
        const struct track_part part = call->tracks.parts[entry / call->count];
        uint32_t row = call->first + (uint32_t)frame;
        double sum = 0, magnitude = 0;
        WITH_WORKING_TYPE(call->tracks.layout.tiers[0].type, type,
                          sum = sum_part_of(call, &part, row, type, &magnitude));
        if (call->sides.cell_count) {
            double *side =
                (double *)ring_row(side_of(&call->sides, part.part), call->sides.layout.tiers, row);
            side[0] = sum;
            side[1] = call->weights[row] > 0;
        }
        size_t at = (frame * call->region_count + part.region) * (size_t)call->limbs;
        if (call->sums)
            add_limbs(call->sums + at, call->limbs, sum);
        if (call->magnitudes)
            add_limbs(call->magnitudes + at, call->limbs, magnitude);
    }
}

SHARED_INLINE void hold_blocks_of(const struct digest_call *call, int cell, enum pixel_type type)
{
    const struct cell_layout *layout = &call->tracks.layout;
    char *own_cell = cell_at(&call->tracks, (size_t)cell);
    double *open = (double *)ring_row(own_cell, &layout->open_block, 0), sums[OWN_COLUMNS];
    size_t region = call->tracks.parts[call->tracks.cells[cell].part].region;
    uint32_t block = call->first / call->block_frames,
             left = (block + 1) * call->block_frames - call->first;
    bool overflows = false;
    EACH_COLUMN(own)
    sums[own] = open[COLUMN(own)];
    for (uint32_t row = call->first; row < call->first + call->count && block < call->block_count;
         row++) {
        const void *values = ring_row(own_cell, layout->tiers, row);
        EACH_COLUMN(own)
        sums[own] += pixel_load(values, type, (size_t)COLUMN(own));
        if (--left)
            continue;
        void *held = ring_row(own_cell, &layout->blocks, block);
        EACH_COLUMN(own)
        {
            bool fits = sums[own] >= 0 && sums[own] <= UINT8_MAX;
            overflows |= !fits;
            if (layout->blocks.type == PIXEL_U8)
                ((uint8_t *)held)[COLUMN(own)] = fits ? (uint8_t)sums[own] : 0;
            else
                ((float *)held)[COLUMN(own)] =
                    (float)(sums[own] * call->block_scales[region * call->block_count + block]);
            sums[own] = 0;
        }
        left = call->block_frames;
        block++;
    }
    EACH_COLUMN(own)
    open[COLUMN(own)] = sums[own];
    if (overflows && layout->blocks.type == PIXEL_U8)
        reduce_greatest_shared(call->overflows, 0, 1);
}

SHARED_INLINE void hold_blocks(const struct digest_call *call, size_t index)
{
    SHARE_CELLS(cell, index, call->tracks.cell_count)
    WITH_WORKING_TYPE(call->tracks.layout.tiers[0].type, type, hold_blocks_of(call, cell, type));
}

#endif
