/* Places by their best score, on a scale of powers of ten. The peaks stand out of its noise, or
 * not. */
#include <stdlib.h>

#include "search/search.h"
#include "tools/match/tools.h"

enum { COLOUR_BAR = 0x9DB4C8, RUG_HEIGHT = 12 };

static double bin_edge(size_t bin)
{
    return 2 * (double)bin / HISTOGRAM_BINS - 1;
}

static struct short_text name_power(const void *context, double power)
{
    (void)context;
    return power < 4 ? format_short("%.0f", pow(10, power)) : format_short("1e%.0f", power);
}

static void fit_axes(struct panel *panel, const double *counts, const double *cuts,
                     size_t cut_count)
{
    double low = INFINITY, high = -INFINITY, most = 10;
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
        low = counts[bin] > 0 ? fmin(low, bin_edge(bin)) : low;
        high = counts[bin] > 0 ? bin_edge(bin + 1) : high;
        most = fmax(most, counts[bin]);
    }
    for (size_t i = 0; i < cut_count; i++) {
        low = fabs(cuts[i]) <= 1 ? fmin(low, cuts[i]) : low;
        high = fabs(cuts[i]) <= 1 ? fmax(high, cuts[i]) : high;
    }
    double margin = 0.04 * (high - low) + 0.01;
    panel->x = (struct panel_axis){low <= high ? low - margin : -1, low <= high ? high + margin : 1,
                                   "best score at a place"};
    panel->y = (struct panel_axis){log10(fmin(most, 1e10)) + 0.3, -0.5, "places", true,
                                   .name_tick = name_power};
}

static void draw_bars(const struct panel *panel, const double *counts)
{
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
        if (!(counts[bin] >= 1))
            continue;
        struct spot top = panel_spot(panel, bin_edge(bin), log10(counts[bin]));
        struct spot foot = panel_spot(panel, bin_edge(bin + 1), panel->y.to);
        /* Bars overlap a little, or their seams would show. */
        draw_rectangle(panel->canvas,
                       (struct rectangle){top.x, top.y, foot.x - top.x + 0.5, foot.y - top.y},
                       COLOUR_BAR);
    }
}

static void draw_upright(const struct panel *panel, double score, double height, uint32_t colour)
{
    struct spot foot = panel_spot(panel, score, panel->y.to);
    if (fabs(score) <= 1)
        canvas_line(panel->canvas, (struct spot[]){foot, {foot.x, foot.y - height}}, 2, colour,
                    1.5);
}

struct error *draw_histogram(const struct figure *figure, struct rectangle box,
                             const double *scores, size_t count)
{
    struct result_dataset cut;
    double *counts = NULL, *cuts = NULL;
    struct error *error = figure_describe(figure, "cut", 2, &cut);
    size_t cut_count = error ? 0 : extent_from_end(&cut, 0);
    if (!error)
        error = figure_load(figure, "cut", cut_count, figure->choices.item, &cuts);
    if (!error)
        error = figure_load(figure, "histogram", HISTOGRAM_BINS, figure->choices.item, &counts);
    if (!error) {
        struct panel panel = {figure->canvas, box};
        double least = NAN;
        fit_axes(&panel, counts, cuts, cut_count);
        canvas_clip(panel.canvas, &box);
        draw_bars(&panel, counts);
        for (size_t i = 0; i < count; i++)
            draw_upright(&panel, scores[i], RUG_HEIGHT, COLOUR_MARK);
        for (size_t i = 0; i < cut_count; i++) {
            draw_upright(&panel, cuts[i], box.height, COLOUR_INK);
            least = fmin(least, cuts[i]);
        }
        canvas_clip(panel.canvas, NULL);
        panel_draw_axes(&panel);
        panel_draw_heading(
            &panel, isnan(least) ? "Peaks in red; no cut"
                                 : format_short("Peaks in red; %s at %.3g",
                                                cut_count > 1 ? "the lowest cut" : "cut", least)
                                       .text);
    }
    free(counts);
    free(cuts);
    return error;
}
