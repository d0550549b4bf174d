/* Each region's curve with its fit, the rates against q, and one region's two-time matrix. */
#include <stdlib.h>
#include <string.h>

#include "analysis/dynamics/decay.h"
#include "base/scan.h"
#include "tools/dynamics/tools.h"

enum {
    CURVES_WIDTH = 620,
    SIDE = 440,
    GAP = 30,
    MOST_CURVES = 12,
    FIT_STEPS = 100,
    MOST_MAP_SIDE = 1024
};

struct correlations {
    bool is_ddm;
    size_t lags, regions;
    const char *place_name; /* q, radius or label */
    double *times, *values, *errors, *places, *labels;
    double *fits[DECAY_VALUES]; /* NULL without a fit */
};

static struct error *load_correlations(const struct figure *figure, struct correlations *own)
{
    static const char *const fits[DECAY_VALUES] = {"rate", "rate_error", "amplitude", "baseline",
                                                   "exponent"};
    const struct result_reader *result = figure->result;
    struct result_dataset values;
    own->is_ddm = result_reader_has(result, "structure");
    own->place_name = result_reader_has(result, "q")        ? "q"
                      : result_reader_has(result, "radius") ? "radius"
                                                            : "label";
    struct error *error = figure_describe(figure, own->is_ddm ? "structure" : "g2", 2, &values);
    if (error)
        return error;
    own->lags = values.extents[0];
    own->regions = values.value_count / own->lags;
    const struct {
        const char *name;
        size_t count;
        double **values;
    } lists[] = {{values.name, values.value_count, &own->values},
                 {own->is_ddm ? "structure_error" : "g2_error", values.value_count, &own->errors},
                 {"time", own->lags, &own->times},
                 {own->place_name, own->regions, &own->places},
                 {"label", own->regions, &own->labels}};
    for (size_t i = 0; !error && i < ARRAY_LENGTH(lists); i++)
        error = figure_load(figure, lists[i].name, lists[i].count, 0, lists[i].values);
    for (int i = 0; !error && i < DECAY_VALUES && result_reader_has(result, "rate"); i++)
        error = figure_load(figure, fits[i], own->regions, 0, &own->fits[i]);
    if (!error && figure->choices.item >= own->regions)
        error = error_refused("--item is %zu, but the last region of %s is number %zu",
                              figure->choices.item, result->name, own->regions - 1);
    return error;
}

static struct short_text label_of(const struct figure *figure, const char *name)
{
    struct result_dataset dataset = {0};
    error_free(result_reader_describe(figure->result, name, &dataset));
    bool has_unit =
        *dataset.units && !is_word(dataset.units, "1") && !strstr(dataset.units, "arbitrary");
    return has_unit ? format_short("%s (%s)", name, dataset.units) : format_short("%s", name);
}

static struct short_text name_power(const void *context, double power)
{
    (void)context;
    return format_short("%.3g", pow(10, power));
}

struct extent {
    double low, high;
};

#define NO_EXTENT ((struct extent){INFINITY, -INFINITY})

static void extend(struct extent *extent, double value)
{
    if (isfinite(value))
        *extent = (struct extent){fmin(extent->low, value), fmax(extent->high, value)};
}

static struct panel_axis axis_over(struct extent extent, const char *label, bool is_upright,
                                   bool is_log)
{
    if (extent.low > extent.high)
        extent = (struct extent){0, 1};
    double margin = fmax(0.05 * (extent.high - extent.low), fmax(1e-4 * fabs(extent.high), 1e-200));
    double low = extent.low - margin, high = extent.high + margin;
    return (struct panel_axis){is_upright ? high : low, is_upright ? low : high, label,
                               is_log && high - low > 2, .name_tick = is_log ? name_power : NULL};
}

static uint32_t colour_of_region(const struct correlations *own, size_t region)
{
    return colour_along(MAP_VIRIDIS, 0.9 * (double)region / (double)size_max(own->regions - 1, 1));
}

static void draw_point(const struct panel *panel, double x, double y, double low, double high,
                       uint32_t colour)
{
    if (!isfinite(x + y))
        return;
    canvas_ring(panel->canvas, panel_spot(panel, x, y), 3, colour, 1.5);
    if (isfinite(low + high))
        canvas_line(panel->canvas,
                    (struct spot[]){panel_spot(panel, x, fmax(low, panel->y.to)),
                                    panel_spot(panel, x, fmin(high, panel->y.from))},
                    2, colour, 1);
}

/* A structure function spans powers of ten. */
static double height_of(const struct correlations *own, double value)
{
    return own->is_ddm ? log10(value) : value;
}

/* Of lags that would cover each other, only the first is shown. */
static size_t next_lag(const struct correlations *own, size_t lag)
{
    size_t next = lag + 1;
    while (next < own->lags && own->times[next] <= POINT_SPAN * own->times[lag])
        next++;
    return next;
}

static void draw_curve(const struct panel *panel, const struct correlations *own, size_t region)
{
    uint32_t colour = colour_of_region(own, region);
    for (size_t lag = 0; lag < own->lags; lag = next_lag(own, lag)) {
        double value = own->values[lag * own->regions + region],
               error = own->errors[lag * own->regions + region];
        draw_point(panel, log10(own->times[lag]), height_of(own, value),
                   height_of(own, value - error), height_of(own, value + error), colour);
    }
    double fit[DECAY_VALUES];
    for (int i = 0; i < DECAY_VALUES; i++)
        fit[i] = own->fits[i] ? own->fits[i][region] : NAN;
    struct spot spots[FIT_STEPS + 1];
    size_t count = 0;
    for (int i = 0; i <= FIT_STEPS; i++) {
        double x = panel->x.from + (panel->x.to - panel->x.from) * i / FIT_STEPS,
               y = height_of(own, decay_at(fit, own->is_ddm, pow(10, x)));
        if (isfinite(y))
            spots[count++] = panel_spot(panel, x, y);
    }
    if (count > 1)
        canvas_line(panel->canvas, spots, count, colour, 2);
}

static void draw_curves(const struct figure *figure, const struct correlations *own,
                        struct rectangle box)
{
    size_t step = size_divide_up(own->regions, MOST_CURVES), first = figure->choices.item % step;
    struct extent times = NO_EXTENT, values = NO_EXTENT;
    for (size_t lag = 0; lag < own->lags; lag = next_lag(own, lag)) {
        extend(&times, log10(own->times[lag]));
        for (size_t region = first; region < own->regions; region += step)
            extend(&values, height_of(own, own->values[lag * own->regions + region]));
    }
    struct short_text label = label_of(figure, "time");
    struct panel panel = {figure->canvas, box, axis_over(times, label.text, false, true),
                          axis_over(values, own->is_ddm ? "structure" : "g2", true, own->is_ddm)};
    panel_draw_grid(&panel);
    canvas_clip(panel.canvas, &box);
    for (size_t region = first; region < own->regions; region += step)
        draw_curve(&panel, own, region);
    canvas_clip(panel.canvas, NULL);
    panel_draw_axes(&panel);
    panel_draw_heading(&panel,
                       step > 1 ? format_short("One region in %zu", step).text : "Each region");
}

static void draw_rates(const struct figure *figure, const struct correlations *own,
                       struct rectangle box)
{
    const double *rates = own->fits[DECAY_RATE], *errors = own->fits[DECAY_RATE_ERROR];
    bool is_log = is_word(own->place_name, "q");
    struct extent places = NO_EXTENT, heights = NO_EXTENT;
    for (size_t i = 0; i < own->regions; i++) {
        extend(&places, isnan(rates[i]) ? NAN : is_log ? log10(own->places[i]) : own->places[i]);
        extend(&heights, log10(rates[i] - errors[i]));
        extend(&heights, log10(rates[i] + errors[i]));
    }
    if (places.low == places.high)
        places = (struct extent){places.low - 1, places.high + 1};
    struct short_text across = label_of(figure, own->place_name), up = label_of(figure, "rate");
    struct panel panel = {figure->canvas, box, axis_over(places, across.text, false, is_log),
                          axis_over(heights, up.text, true, true)};
    panel.x.counts |= is_word(own->place_name, "label");
    panel_draw_grid(&panel);
    for (size_t i = 0; i < own->regions; i++)
        draw_point(&panel, is_log ? log10(own->places[i]) : own->places[i], log10(rates[i]),
                   log10(rates[i] - errors[i]), log10(rates[i] + errors[i]),
                   colour_of_region(own, i));
    if (heights.low > heights.high)
        panel_draw_remark(&panel, "No decay could be fitted");
    panel_draw_axes(&panel);
    panel_draw_heading(&panel, "Fitted rates");
}

/* Means of `step` blocks a side, without the diagonal, whose shot noise would outshine all else. */
static struct error *load_map(const struct figure *figure, size_t side, size_t step, double *means)
{
    size_t shown = side / step;
    double *counts = means + shown * shown;
    struct error *error = NULL;
    for (size_t y = 0; !error && y < shown * step; y++) {
        double *row = NULL;
        error = figure_load(figure, "two_time", side, figure->choices.item * side + y, &row);
        for (size_t x = 0; !error && x < shown * step; x++) {
            bool counts_it = x != y && isfinite(row[x]);
            means[y / step * shown + x / step] += counts_it ? row[x] : 0;
            counts[y / step * shown + x / step] += counts_it;
        }
        free(row);
    }
    for (size_t i = 0; i < shown * shown; i++)
        means[i] /= counts[i];
    return error;
}

static struct error *draw_two_time(const struct figure *figure, const struct correlations *own,
                                   struct rectangle box)
{
    struct result_dataset matrix;
    struct error *error = figure_describe(figure, "two_time", 3, &matrix);
    if (error)
        return error;
    size_t side = extent_from_end(&matrix, 0), step = size_divide_up(side, MOST_MAP_SIDE),
           shown = side / step;
    double *means = calloc(2 * shown * shown, sizeof *means);
    struct colour_scale scale;
    error = means ? load_map(figure, side, step, means) : error_out_of_memory();
    if (!error)
        error = colour_scale_fit(&scale, MAP_VIRIDIS, 0.002, means, shown * shown);
    if (!error) {
        struct panel_axis axis =
            axis_of_cells("block of frames", (double)(step - 1) / 2, (double)step, shown);
        struct panel panel = {figure->canvas, box, axis, axis};
        panel_draw_sheet(&panel, (struct sheet){shown, shown, means}, &scale);
        panel_draw_axes(&panel);
        panel_draw_colour_bar(&panel, &scale, "two-time correlation");
        panel_draw_heading(&panel,
                           format_short("Label %.0f", own->labels[figure->choices.item]).text);
    }
    free(means);
    return error;
}

static struct error *draw_panels(struct figure *figure, const struct correlations *own)
{
    bool has_rates = own->fits[DECAY_RATE] != NULL,
         has_map = result_reader_has(figure->result, "two_time");
    double step = PANEL_LEFT + GAP + SIDE, top = FIGURE_TOP + GAP;
    double width =
        PANEL_LEFT + CURVES_WIDTH + (has_rates + has_map) * step + (has_map ? PANEL_BAR : 2 * GAP);
    struct error *error =
        figure_begin(figure, width, top + SIDE + PANEL_BELOW,
                     own->is_ddm ? "Differential dynamic microscopy" : "Intensity correlation",
                     "Bars are standard errors, and lines are fits. The colours go from the first "
                     "region to the last.");
    if (error)
        return error;
    draw_curves(figure, own, (struct rectangle){PANEL_LEFT, top, CURVES_WIDTH, SIDE});
    struct rectangle box = {PANEL_LEFT + CURVES_WIDTH + step - SIDE, top, SIDE, SIDE};
    if (has_rates)
        draw_rates(figure, own, box);
    box.x += has_rates * step;
    return has_map ? draw_two_time(figure, own, box) : NULL;
}

struct error *draw_dynamics(struct figure *figure)
{
    struct correlations own = {0};
    struct error *error = load_correlations(figure, &own);
    if (!error)
        error = draw_panels(figure, &own);
    double *all[] = {own.times, own.values, own.errors, own.places, own.labels};
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        free(all[i]);
    for (int i = 0; i < DECAY_VALUES; i++)
        free(own.fits[i]);
    return error;
}
