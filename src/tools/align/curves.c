#include "tools/align/curves.h"

enum { CURVE_COLUMNS = 1024, MAX_DOTS = 100 };
enum { COLOUR_FLAGGED = 0xF6B8B4, COLOUR_CHOSEN = 0xC8C8C8 };

/* From Okabe and Ito's palette, which the colour-blind can tell apart. */
static const uint32_t axis_colours[AXIS_COUNT] = {0x009E73, 0x0072B2, 0xE69F00};
static const char *const axis_names[AXIS_COUNT] = {"z", "y", "x"};

static void draw_band(const struct panel *panel, const struct drift *drift, size_t item,
                      uint32_t colour)
{
    double width = fmin(fmax(panel->box.width / (double)drift->count, 1.5), 14);
    double x = panel_spot(panel, drift->indices[item], 0).x;
    draw_rectangle(panel->canvas,
                   (struct rectangle){x - width / 2, panel->box.y, width, panel->box.height},
                   colour);
}

static void draw_flagged(const struct panel *panel, const struct drift *drift)
{
    size_t stride = size_divide_up(drift->count, CURVE_COLUMNS);
    for (size_t item = 0; item < drift->count; item++)
        if (drift->statuses[item] != 0) {
            draw_band(panel, drift, item, COLOUR_FLAGGED);
            item += stride - 1 - item % stride;
        }
}

static void draw_run(const struct panel *panel, const struct spot *spots, size_t count, bool dotted,
                     uint32_t colour)
{
    canvas_line(panel->canvas, spots, count, colour, dotted ? 2.2 : 1.6);
    for (size_t i = 0; (dotted || count == 1) && i < count; i++)
        canvas_ring(panel->canvas, spots[i], 1.7, colour, 3.4);
}

/* Frames that share a column of the picture are drawn as their least and greatest values. */
static void draw_component(const struct panel *panel, const struct drift *drift,
                           struct curves curves, size_t component, uint32_t colour)
{
    struct spot spots[2 * CURVE_COLUMNS];
    size_t stride = size_divide_up(drift->count, CURVE_COLUMNS), count = 0;
    for (size_t first = 0; first < drift->count; first += stride) {
        double least = NAN, most = NAN;
        for (size_t i = first; i < size_min(first + stride, drift->count); i++) {
            least = fmin(least, curves.values[i * curves.components + component]);
            most = fmax(most, curves.values[i * curves.components + component]);
        }
        if (isfinite(least))
            spots[count++] = panel_spot(panel, drift->indices[first], least);
        if (most > least)
            spots[count++] = panel_spot(panel, drift->indices[first], most);
        if (!isfinite(least) || first + stride >= drift->count) {
            draw_run(panel, spots, count, drift->count <= MAX_DOTS, colour);
            count = 0;
        }
    }
}

/* The legend grows leftwards from `right`. */
static void add_to_legend(const struct panel *panel, double *right, const char *name,
                          uint32_t colour, double thickness)
{
    struct lettering style = {TICK_TEXT_SIZE + 1, COLOUR_INK, ANCHOR_END};
    canvas_text(panel->canvas, (struct spot){*right, panel->box.y - 10}, style, name);
    *right -= canvas_text_width(panel->canvas, style, name) + 32;
    draw_rectangle(panel->canvas,
                   (struct rectangle){*right, panel->box.y - 16 - thickness / 2, 24, thickness},
                   colour);
    *right -= 24;
}

static void draw_legend(const struct figure *figure, const struct panel *panel,
                        const struct drift *drift)
{
    double right = panel->box.x + panel->box.width;
    if (drift->flagged)
        add_to_legend(panel, &right, "flagged", COLOUR_FLAGGED, 14);
    if (figure->choices.names_item)
        add_to_legend(panel, &right,
                      format_short("frame %.0f", drift->indices[figure->choices.item]).text,
                      COLOUR_CHOSEN, 14);
    for (size_t axis = AXIS_COUNT; axis-- > AXIS_COUNT - drift->axis_count;)
        add_to_legend(panel, &right, axis_names[axis], axis_colours[axis], 3.5);
}

struct error *draw_curves(const struct figure *figure, const struct drift *drift,
                          struct curves curves, struct rectangle box, bool is_first, bool is_last)
{
    struct colour_scale span;
    struct error *error =
        colour_scale_fit(&span, MAP_GREY, 0, curves.values, drift->count * curves.components);
    if (error)
        return error;
    double low = curves.starts_at_zero ? 0 : span.low, first = drift->indices[0];
    double margin = fmax(0.08 * (span.high - low), curves.starts_at_zero ? 0 : 0.01);
    double step = drift->count > 1
                      ? (drift->indices[drift->count - 1] - first) / (double)(drift->count - 1)
                      : 1;
    struct panel panel = {
        figure->canvas,
        box,
        axis_of_cells(is_last ? "frame" : NULL, first, fmax(step, 1), drift->count),
        {span.high + margin, curves.starts_at_zero ? 0 : low - margin, curves.label}};
    draw_flagged(&panel, drift);
    if (figure->choices.names_item)
        draw_band(&panel, drift, figure->choices.item, COLOUR_CHOSEN);
    panel_draw_grid(&panel);
    for (size_t component = curves.components; component-- > 0;)
        draw_component(&panel, drift, curves, component,
                       curves.components == 1
                           ? COLOUR_INK
                           : axis_colours[AXIS_COUNT - curves.components + component]);
    if (is_first)
        draw_legend(figure, &panel, drift);
    if (is_first && drift->flagged == drift->count)
        panel_draw_remark(&panel, "Every frame is flagged");
    panel_draw_axes(&panel);
    return NULL;
}
