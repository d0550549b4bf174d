#include "quantise/quantise.h"

/* From the range's low end; NaN outside the range. */
static long double level_of(const struct quantise_problem *problem, const void *frames,
                            size_t frame, size_t channel, size_t pixel)
{
    size_t pixels = shape_volume(problem->frame.shape), channels = (size_t)problem->channels.count;
    size_t index = problem->channels.is_interleaved ? (frame * pixels + pixel) * channels + channel
                                                    : (frame * channels + channel) * pixels + pixel;
    double value = pixel_load(frames, problem->frame.type, index);
    return value >= problem->low && value < problem->high ? (long double)value - problem->low : NAN;
}

static int bin_of(long double part, long double whole, int bins)
{
    return whole == 0 ? 0 : (int)fminl(floorl(part * bins / whole), bins - 1);
}

/* In sixths of the circle, times the chroma. */
static long double hue_of(const long double *rgb, long double chroma)
{
    int top = rgb[0] >= rgb[1] && rgb[0] >= rgb[2] ? 0 : rgb[1] >= rgb[2] ? 1 : 2;
    long double hue = 2 * top * chroma + rgb[(top + 1) % 3] - rgb[(top + 2) % 3];
    return hue < 0 ? hue + 6 * chroma : hue;
}

static int colour_bin(const struct quantise_problem *problem, const long double *rgb)
{
    long double range = (long double)problem->high - problem->low;
    if (problem->space == SPACE_GREY)
        return bin_of(299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2], 1000 * range, problem->bins[0]);
    long double value = fmaxl(fmaxl(rgb[0], rgb[1]), rgb[2]);
    long double chroma = value - fminl(fminl(rgb[0], rgb[1]), rgb[2]);
    const long double hsv[] = {hue_of(rgb, chroma), chroma, value},
                      wholes[] = {6 * chroma, value, range};
    int bin = 0;
    for (int i = 0; i < 3; i++)
        bin = bin * problem->bins[i] + (problem->space == SPACE_HSV
                                            ? bin_of(hsv[i], wholes[i], problem->bins[i])
                                            : bin_of(rgb[i], range, problem->bins[i]));
    return bin;
}

static int pixel_bin(const struct quantise_problem *problem, const void *frames, size_t frame,
                     int plane, size_t pixel)
{
    if (problem->frame.mask && problem->frame.mask[pixel])
        return NO_BIN;
    if (problem->space != SPACE_CHANNELS && problem->channels.count >= 3) {
        long double rgb[3];
        for (size_t channel = 0; channel < 3; channel++)
            rgb[channel] = level_of(problem, frames, frame, channel, pixel);
        return isnan(rgb[0] + rgb[1] + rgb[2]) ? NO_BIN : colour_bin(problem, rgb);
    }
    long double level = level_of(problem, frames, frame, (size_t)plane, pixel);
    int before = 0;
    for (int i = 0; i < plane; i++)
        before += problem->bins[i];
    return isnan(level) ? NO_BIN
                        : before + bin_of(level, (long double)problem->high - problem->low,
                                          problem->bins[plane]);
}

void quantise_reference(const struct quantise_problem *problem,
                        const struct quantise_arguments *call)
{
    uint16_t *next = call->planes;
    int planes = problem->space == SPACE_CHANNELS ? problem->component_count : 1;
    for (size_t frame = 0; frame < call->frame_count; frame++)
        for (int plane = 0; plane < planes; plane++)
            for (size_t pixel = 0; pixel < shape_volume(problem->frame.shape); pixel++)
                *next++ = (uint16_t)pixel_bin(problem, call->frames, frame, plane, pixel);
}
