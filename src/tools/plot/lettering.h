/* Text in a picture, which may come from a user's file and so hold any bytes. */
#ifndef SLABCORR_TOOLS_PLOT_LETTERING_H
#define SLABCORR_TOOLS_PLOT_LETTERING_H

#include <stdio.h>

#include "tools/plot/colour.h"

#define LETTERING_FONT "DejaVu Sans"

struct spot {
    double x, y;
};

enum anchor { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END };

/* A text's spot is on its baseline. */
struct lettering {
    double size;
    uint32_t colour;
    enum anchor anchor;
    bool is_bold, runs_upwards;
};

/* A copy to free, or NULL, with U+FFFD for whatever Cairo would reject. */
char *lettering_clean(const char *text);

/* A <text> element. */
void lettering_write_svg(FILE *stream, struct spot at, struct lettering style, const char *text);

#endif
