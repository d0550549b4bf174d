/* A box on the canvas with axes, and what goes in and beside it. */
#ifndef SLABCORR_TOOLS_PLOT_PANEL_H
#define SLABCORR_TOOLS_PLOT_PANEL_H

#include "base/text.h"
#include "tools/plot/canvas.h"

/* The room that the axes and a colour bar take beside a panel. */
enum { PANEL_LEFT = 100, PANEL_BELOW = 76, PANEL_BAR = 150 };
enum { TICK_TEXT_SIZE = 16, LABEL_TEXT_SIZE = 19 };

struct panel_axis {
    double from, to;   /* at the left and right, or at the top and bottom */
    const char *label; /* NULL for an axis without numbers */
    bool counts;       /* it has ticks at whole numbers only */
    double gap;        /* between the panel and its ticks */
    struct short_text (*name_tick)(const void *context, double value); /* may be NULL */
    const void *context;
};

struct panel {
    struct canvas *canvas;
    struct rectangle box;
    struct panel_axis x, y;
};

/* Values in rows, of which the first is drawn at the top. */
struct sheet {
    size_t rows, columns;
    const double *values;
};

/* To 1, 2 or 5 times a power of ten. */
double round_up_plainly(double value);

/* For `count` cells, `step` apart, of which the first is centred on `first`. */
struct panel_axis axis_of_cells(const char *label, double first, double step, size_t count);

/* The largest box within `most`, at its corner, in which both axes have the same scale. A sliver
 * is widened. */
struct rectangle panel_fit(const struct panel *panel, struct rectangle most);

struct spot panel_spot(const struct panel *panel, double x, double y);

void panel_draw_grid(const struct panel *panel);
void panel_draw_sheet(const struct panel *panel, struct sheet sheet,
                      const struct colour_scale *scale);
void panel_draw_axes(const struct panel *panel);
void panel_draw_colour_bar(const struct panel *panel, const struct colour_scale *scale,
                           const char *label);
void panel_draw_heading(const struct panel *panel, const char *text);

/* In the middle, in place of what cannot be shown. */
void panel_draw_remark(const struct panel *panel, const char *text);

void draw_rectangle(struct canvas *canvas, struct rectangle box, uint32_t colour);

/* Makes the text smaller if it is wider than `room`. */
void draw_fitted_text(struct canvas *canvas, struct spot at, struct lettering style, double room,
                      const char *text);

#endif
