/* Makes frames fit to be registered: floats of about unit size, with each lone spike and each pixel
 * that takes no part filled in from its neighbours. Interpolation may lean on such a hole, but it
 * has no weight of its own. A frame whose mean is far from 0 has that taken off, or it would leave
 * a step in a mean of frames wherever it ends. */
#ifndef SLABCORR_KERNELS_CLEAN_H
#define SLABCORR_KERNELS_CLEAN_H

#include "common/float_bits.h"
#include "common/frames.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

#define CLEAN_LARGEST 65536.0F
#define CLEAN_LARGEST_LEVEL 2.0F

/* A spike stands out by this many times the spread of its neighbours. A star or a spot that is 1.5
 * pixels wide at half its height does not. */
#define SPIKE_SHARPNESS 4.0F

struct clean_problem {
    struct frame_format frame;
    double offset, scale; /* floats hold them exactly, unless the frames are f64 */
    float least_spike;    /* in clean units; INFINITY keeps every pixel */
};

/* Of the pixels that are not holes. */
struct clean_level {
    float mean;
    uint32_t is_blank;
};

struct clean_arguments {
    size_t frame_count;
    const void *frames;
    float *images;
    struct clean_level *levels;
};

static inline struct error *clean_run(struct open_stage stage, size_t stream,
                                      const struct clean_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void clean_reference(const struct clean_problem *problem, const struct clean_arguments *call);

/* A clean pixel's last bit says that it is a hole, which saves every later stage a second array. */
SHARED_INLINE bool is_hole(float pixel)
{
    return float_bits(pixel) & 1;
}

SHARED_INLINE float with_hole_bit(float value, bool hole)
{
    return float_from_bits((float_bits(value) & ~1U) | hole);
}

/* These two select by masks, since gcc does not vectorise a choice that is_hole makes. */
SHARED_INLINE float zero_at_hole(float pixel, float value)
{
    return float_masked(value, (float_bits(pixel) & 1) - 1);
}

SHARED_INLINE float nan_at_hole(float pixel)
{
    return float_from_bits(float_bits(pixel) | (0 - (float_bits(pixel) & 1)));
}

SHARED_INLINE float clean_bound(float value)
{
    return float_min(float_max(value, -CLEAN_LARGEST), CLEAN_LARGEST);
}

/* In clean units, or NaN if it is not finite. `type` is the frames', as a constant. */
SHARED_INLINE float clean_load(const struct clean_problem *problem, const void *frames,
                               enum pixel_type type, size_t index)
{
    if (type == PIXEL_F64) {
        double value = ((const double *)frames)[index];
        float scaled = clean_bound((float)((value - problem->offset) * problem->scale));
        return fabs(value) < INFINITY ? scaled : NAN;
    }
    float value = pixel_load_float(frames, type, index);
    float scaled = clean_bound((value - (float)problem->offset) * (float)problem->scale);
    return type != PIXEL_F32 || fabsf(value) < INFINITY ? scaled : NAN;
}

/* clean_load for `length` pixels along x from `start`, of the frame that begins at `first_pixel`.
 * Those that are masked or outside it are NaN. */
void clean_load_row(const struct clean_problem *problem, const void *frames, size_t first_pixel,
                    struct point start, int length, float *row);

/* Of the 8 or 26 pixels around one. Going by the second highest and second lowest lets a spike have
 * another beside it. */
struct surround {
    float count, sum;
    float highest, high, lowest, low;
};

SHARED_INLINE struct surround surround_start(void)
{
    struct surround around = {0, 0, -INFINITY, -INFINITY, INFINITY, INFINITY};
    return around;
}

/* The sum leaves out the highest and the lowest, so that a spike cannot swamp it. */
SHARED_INLINE void surround_add(struct surround *around, float value)
{
    if (isnan(value))
        return;
    if (++around->count > 2)
        around->sum += float_min(float_max(value, around->lowest), around->highest);
    around->high = float_max(around->high, float_min(around->highest, value));
    around->highest = float_max(around->highest, value);
    around->low = float_min(around->low, float_max(around->lowest, value));
    around->lowest = float_min(around->lowest, value);
}

/* Three, as at a corner, have no spread without their highest and lowest. */
SHARED_INLINE float surround_top(const struct surround *around)
{
    return around->count > 3 ? around->high : around->highest;
}

SHARED_INLINE float surround_bottom(const struct surround *around)
{
    return around->count > 3 ? around->low : around->lowest;
}

/* How far a pixel lies beyond its neighbours, up or down. Two of them are too few to go by. */
SHARED_INLINE float surround_excess(const struct surround *around, float value)
{
    return around->count < 3
               ? 0
               : float_max(value - surround_top(around), surround_bottom(around) - value);
}

SHARED_INLINE bool is_spike(const struct surround *around, float value, float least_spike)
{
    float excess = surround_excess(around, value);
    return excess > least_spike &&
           excess > SPIKE_SHARPNESS * (surround_top(around) - surround_bottom(around));
}

SHARED_INLINE float clean_pixel(const struct surround *around, float value, float least_spike)
{
    if (!isnan(value) && !is_spike(around, value, least_spike))
        return with_hole_bit(value, false);
    float filling = around->count > 0 ? (around->highest + around->lowest) / 2 : 0;
    return with_hole_bit(around->count > 2 ? around->sum / (around->count - 2) : filling, true);
}

/* True of most pixels, and then four neighbours show that clean_pixel would keep it: two are
 * nearly as high, and two nearly as low. */
SHARED_INLINE bool is_plainly_clean(float value, float left, float right, float up, float down,
                                    float least_spike)
{
    return (value - float_max(left, right) <= least_spike) &
           (value - float_max(up, down) <= least_spike) &
           (float_min(left, right) - value <= least_spike) &
           (float_min(up, down) - value <= least_spike);
}

/* A hole that had no neighbours to be filled from is at 0 already. */
SHARED_INLINE float clean_levelled(float pixel, float mean)
{
    return float_bits(pixel) == 1 ? pixel
                                  : with_hole_bit(clean_bound(pixel - mean), is_hole(pixel));
}

struct clean_stats {
    double count, sum;
    float least, most;
};

SHARED_INLINE struct clean_stats clean_stats_merge(struct clean_stats a, struct clean_stats b)
{
    struct clean_stats both = {a.count + b.count, a.sum + b.sum, float_min(a.least, b.least),
                               float_max(a.most, b.most)};
    return both;
}

SHARED_INLINE struct clean_level clean_stats_level(struct clean_stats stats)
{
    struct clean_level level = {stats.count > 0 ? (float)(stats.sum / stats.count) : 0,
                                !(stats.least < stats.most)};
    return level;
}

END_C_DECLARATIONS

#endif
