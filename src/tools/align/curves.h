/* Values of each frame, drawn against the frame's number. */
#ifndef SLABCORR_TOOLS_ALIGN_CURVES_H
#define SLABCORR_TOOLS_ALIGN_CURVES_H

#include "tools/plot/figure.h"

struct drift {
    size_t count, axis_count, flagged;
    double *statuses, *indices;
};

struct curves {
    const char *label;
    size_t components; /* one, or one for each axis */
    bool starts_at_zero;
    double *values;
};

/* Of panels above each other, the first has the legend and the last the frames' numbers. */
struct error *draw_curves(const struct figure *figure, const struct drift *drift,
                          struct curves curves, struct rectangle box, bool is_first, bool is_last);

#endif
