/* Turns each pixel into the number of its bin. Every device gives the same numbers, so each
 * rounding here is spelled out. */
#ifndef SLABCORR_KERNELS_QUANTISE_H
#define SLABCORR_KERNELS_QUANTISE_H

#include "base/limits.h"
#include "common/frames.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

/* For a pixel that is masked, not finite, or outside the range. */
enum { NO_BIN = 0xFFFF };

enum colour_space { SPACE_RGB, SPACE_HSV, SPACE_GREY, SPACE_CHANNELS };

struct quantise_problem {
    struct frame_format frame;
    struct channel_layout channels;
    enum colour_space space;
    int component_count;
    int bins[LIMIT_CHANNELS]; /* of each component */
    double low, high;
};

struct quantise_arguments {
    size_t frame_count;
    const void *frames;
    uint16_t *planes; /* one for each frame, or with SPACE_CHANNELS for each channel of each */
};

static inline struct error *quantise_run(struct open_stage stage, size_t stream,
                                         const struct quantise_arguments *arguments)
{
    return stage_run(stage, stream, arguments);
}

void quantise_reference(const struct quantise_problem *problem,
                        const struct quantise_arguments *call);

/* For frames of u8 or u16 whose components are their channels: for each component and value, what
 * it adds to the bin's number, or NO_BIN. NULL for other problems. Free it. */
struct error *quantise_table(const struct quantise_problem *problem, uint16_t **table,
                             size_t *bytes);

SHARED_INLINE int quantise_planes(const struct quantise_problem *problem)
{
    return problem->space == SPACE_CHANNELS ? problem->component_count : 1;
}

/* Of equal bins, where `part` is from 0 to `whole`. A product that is a whole number is exact, so
 * an integer on an edge falls in the upper bin. */
SHARED_INLINE int bin_of_share(double part, double whole, int bins)
{
    return whole > 0 ? int_min((int)(part * bins / whole), bins - 1) : 0;
}

/* Hue is 0 for red and for greys. The channels are less the range's low end. */
SHARED_INLINE int hsv_bin(const struct quantise_problem *problem, double red, double green,
                          double blue)
{
    double value = fmax(red, fmax(green, blue)), chroma = value - fmin(red, fmin(green, blue));
    double sixths = value == red ? (green < blue ? 6 : 0) : value == green ? 2 : 4;
    double rest = value == red ? green - blue : value == green ? blue - red : red - green;
    const int *bins = problem->bins;
    int hue = bin_of_share(fma(sixths, chroma, rest), 6 * chroma, bins[0]);
    return (hue * bins[1] + bin_of_share(chroma, value, bins[1])) * bins[2] +
           bin_of_share(value, problem->high - problem->low, bins[2]);
}

/* What a channel's value adds to the bin's number, where the components are the channels. */
SHARED_INLINE int channel_term(const struct quantise_problem *problem, int channel, double value)
{
    if (!(value >= problem->low && value < problem->high))
        return NO_BIN;
    int bin =
        bin_of_share(value - problem->low, problem->high - problem->low, problem->bins[channel]);
    for (int other = 0; other < problem->component_count; other++) {
        if (problem->space == SPACE_CHANNELS && other < channel)
            bin += problem->bins[other];
        else if (problem->space != SPACE_CHANNELS && other > channel)
            bin *= problem->bins[other];
    }
    return bin;
}

SHARED_INLINE bool mixes_channels(const struct quantise_problem *problem)
{
    return problem->space == SPACE_HSV ||
           (problem->space == SPACE_GREY && problem->channels.count >= 3);
}

SHARED_INLINE size_t channel_index(const struct quantise_problem *problem, size_t frame,
                                   int channel, size_t pixel)
{
    size_t pixels = shape_volume(problem->frame.shape), channels = (size_t)problem->channels.count;
    return frame * pixels * channels + (problem->channels.is_interleaved
                                            ? pixel * channels + (size_t)channel
                                            : (size_t)channel * pixels + pixel);
}

/* It leaves the mask to the caller. */
SHARED_INLINE int quantise_pixel(const struct quantise_problem *problem, enum pixel_type type,
                                 const void *frames, size_t frame, int plane, size_t pixel)
{
    if (problem->space == SPACE_CHANNELS || problem->channels.count < 3)
        return channel_term(problem, plane,
                            pixel_load(frames, type, channel_index(problem, frame, plane, pixel)));
    double values[3];
    for (int channel = 0; channel < 3; channel++) {
        values[channel] = pixel_load(frames, type, channel_index(problem, frame, channel, pixel));
        if (!(values[channel] >= problem->low && values[channel] < problem->high))
            return NO_BIN;
    }
    if (problem->space == SPACE_RGB)
        return channel_term(problem, 0, values[0]) + channel_term(problem, 1, values[1]) +
               channel_term(problem, 2, values[2]);
    double red = values[0] - problem->low, green = values[1] - problem->low,
           blue = values[2] - problem->low;
    if (problem->space == SPACE_HSV)
        return hsv_bin(problem, red, green, blue);
    /* Luma by ITU-R BT.601, in thousandths. */
    return bin_of_share(fma(299.0, red, fma(587.0, green, 114 * blue)),
                        1000 * (problem->high - problem->low), problem->bins[0]);
}

SHARED_INLINE size_t table_values(enum pixel_type type)
{
    return type == PIXEL_U8 ? 1 << 8 : 1 << 16;
}

/* As quantise_pixel, by the table. */
SHARED_INLINE int quantise_by_table(const struct quantise_problem *problem, enum pixel_type type,
                                    const uint16_t *table, const void *frames, size_t frame,
                                    int plane, size_t pixel)
{
    int bin = 0, count = problem->space == SPACE_RGB ? 3 : 1;
    for (int channel = plane; channel < plane + count; channel++) {
        size_t index = channel_index(problem, frame, channel, pixel);
        size_t value =
            type == PIXEL_U8 ? ((const uint8_t *)frames)[index] : ((const uint16_t *)frames)[index];
        bin += table[(size_t)channel * table_values(type) + value];
    }
    return int_min(bin, NO_BIN);
}

END_C_DECLARATIONS

#endif
