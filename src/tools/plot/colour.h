/* Colours, and the scales that turn values into them. */
#ifndef SLABCORR_TOOLS_PLOT_COLOUR_H
#define SLABCORR_TOOLS_PLOT_COLOUR_H

#include "base/error.h"

/* A colour is 0xRRGGBB. */
enum {
    COLOUR_PAPER = 0xFFFFFF,
    COLOUR_INK = 0x222222,
    COLOUR_FAINT_INK = 0x5F6368,
    COLOUR_GRID = 0xE6E6E6,
    COLOUR_MARK = 0xFF3B30,
};

enum colour_map { MAP_GREY, MAP_VIRIDIS, MAP_DIVERGING };

struct colour_scale {
    enum colour_map map;
    double low, high;
    bool clips_low, clips_high; /* there are values past that end */
    bool is_root;               /* the map follows the square root, which brings out faint values */
};

/* Each from 0 to 1. */
uint32_t colour_from_rgb(double red, double green, double blue);
uint32_t colour_from_hsv(double hue, double saturation, double value);

uint32_t colour_along(enum colour_map map, double fraction);

/* A value that is not finite gets a colour that is not in the map. */
uint32_t colour_of(const struct colour_scale *scale, double value);

/* Spans the finite values but for the share `tail` at each end, so that a few hot pixels do not set
 * the contrast. A diverging scale is centred on 0, and a grey one that would be nearly all black
 * takes the root. */
struct error *colour_scale_fit(struct colour_scale *scale, enum colour_map map, double tail,
                               const double *values, size_t count);

#endif
