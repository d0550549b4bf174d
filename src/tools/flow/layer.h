/* What a figure shows of a flow result. */
#ifndef SLABCORR_TOOLS_FLOW_LAYER_H
#define SLABCORR_TOOLS_FLOW_LAYER_H

#include "tools/plot/figure.h"

/* In the order of QUANTITY_NAMES. */
enum {
    SHOW_AUTO,
    SHOW_SPEED,
    SHOW_SCORE,
    SHOW_UZ,
    SHOW_UY,
    SHOW_UX,
    SHOW_EZZ,
    SHOW_EYY,
    SHOW_EXX,
    SHOW_EYZ,
    SHOW_EXZ,
    SHOW_EXY,
    SHOW_UNCERTAINTY,
    SHOW_VORTICITY,
    SHOW_DIVERGENCE,
    SHOW_SWIRL,
    SHOW_ROTATION,
    SHOW_E1,
    SHOW_E2,
    SHOW_E3,
    SHOW_HZZ,
    SHOW_HYY,
    SHOW_HXX,
    SHOW_HYZ,
    SHOW_HXZ,
    SHOW_HXY,
};

/* One pair's nodes; in a volume, those of the middle layer. */
struct layer {
    size_t axis_count, rows, columns, node_count;
    size_t index; /* among the layers of all pairs */
    double *positions, *statuses;
    double *arrows; /* NULL unless the speed is shown */
    struct short_text arrow_units;
    int shown;
    double *values; /* NaN at a flagged vector, unless they are the scores */
    bool is_signed; /* their sign is a direction, so 0 belongs in the middle of the scale */
    struct short_text subject, label;
};

/* The layer starts zeroed. Release it after an error too. */
struct error *layer_load(const struct figure *figure, struct layer *layer);
void layer_release(struct layer *layer);

/* A component of a node's position or arrow. */
double layer_along(const struct layer *layer, const double *vectors, size_t node, enum axis axis);

#endif
