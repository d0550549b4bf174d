#include "tools/plot/colour.h"

#include <math.h>
#include <stdlib.h>

#include "base/quantile.h"
#include "base/size.h"

static const uint32_t grey[] = {0x000000, 0xFFFFFF};

/* Even samples of van der Walt and Smith's viridis, and of Moreland's cool to warm. */
static const uint32_t viridis[] = {0x440154, 0x482475, 0x414487, 0x355F8D, 0x2A788E, 0x21918C,
                                   0x22A884, 0x44BF70, 0x7AD151, 0xBDDF26, 0xFDE725};
static const uint32_t cool_to_warm[] = {0x3B4CC0, 0x6282EA, 0x8DB0FE, 0xB8D0F9, 0xDDDDDD,
                                        0xF5C4AD, 0xF49A7B, 0xDE604D, 0xB40426};

static const struct {
    const uint32_t *stops;
    size_t count;
    uint32_t missing;
} maps[] = {
    [MAP_GREY] = {grey, ARRAY_LENGTH(grey), 0x27496D},
    [MAP_VIRIDIS] = {viridis, ARRAY_LENGTH(viridis), 0xE4E4E4},
    [MAP_DIVERGING] = {cool_to_warm, ARRAY_LENGTH(cool_to_warm), COLOUR_PAPER},
};

static double within_unit(double value)
{
    return fmin(fmax(value, 0), 1);
}

uint32_t colour_from_rgb(double red, double green, double blue)
{
    return (uint32_t)(lround(255 * within_unit(red)) << 16 | lround(255 * within_unit(green)) << 8 |
                      lround(255 * within_unit(blue)));
}

uint32_t colour_from_hsv(double hue, double saturation, double value)
{
    double parts[3];
    for (int i = 0; i < 3; i++) {
        double sector = fmod(5 - 2 * i + 6 * hue, 6);
        parts[i] = value * (1 - saturation * within_unit(fmin(sector, 4 - sector)));
    }
    return colour_from_rgb(parts[0], parts[1], parts[2]);
}

uint32_t colour_along(enum colour_map map, double fraction)
{
    double place = within_unit(fraction) * (double)(maps[map].count - 1);
    size_t stop = size_min((size_t)place, maps[map].count - 2);
    double weight = place - (double)stop, parts[3];
    for (int i = 0; i < 3; i++) {
        int shift = 16 - 8 * i;
        parts[i] = ((1 - weight) * (maps[map].stops[stop] >> shift & 255) +
                    weight * (maps[map].stops[stop + 1] >> shift & 255)) /
                   255;
    }
    return colour_from_rgb(parts[0], parts[1], parts[2]);
}

uint32_t colour_of(const struct colour_scale *scale, double value)
{
    if (!isfinite(value))
        return maps[scale->map].missing;
    double fraction = within_unit((value - scale->low) / (scale->high - scale->low));
    return colour_along(scale->map, scale->is_root ? sqrt(fraction) : fraction);
}

static bool is_too_narrow(double low, double high)
{
    return high - low <= fmax(1e-12 * fabs(low), 1e-300);
}

struct error *colour_scale_fit(struct colour_scale *scale, enum colour_map map, double tail,
                               const double *values, size_t count)
{
    *scale = (struct colour_scale){map, map == MAP_DIVERGING ? -1 : 0, 1};
    double *finite = calloc(count + 1, sizeof *finite);
    if (!finite)
        return error_out_of_memory();
    size_t kept = 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i])) {
            /* So that a span cannot overflow. */
            finite[kept] = fmin(fmax(values[i], -1e300), 1e300);
            least = fmin(least, finite[kept]);
            most = fmax(most, finite[kept++]);
        }
    if (kept) {
        size_t skipped = (size_t)(tail * (double)kept);
        double low = value_at_rank(finite, kept, skipped);
        double high = value_at_rank(finite, kept, kept - 1 - skipped);
        if (is_too_narrow(low, high)) {
            low = least;
            high = most;
        }
        if (map == MAP_DIVERGING) {
            high = fmax(fabs(low), fabs(high));
            low = -high;
        }
        if (is_too_narrow(low, high)) {
            double margin = fabs(low) > 1e-290 ? 0.1 * fabs(low) : 1;
            low -= low == 0 && map != MAP_DIVERGING ? 0 : margin;
            high += margin;
        }
        *scale = (struct colour_scale){map, low, high, low > least, high < most};
        scale->is_root = map == MAP_GREY && value_at_rank(finite, kept, kept - 1 - kept / 20) <
                                                low + 0.1 * (high - low);
    }
    free(finite);
    return NULL;
}
