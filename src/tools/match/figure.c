/* The peaks of one item on their frame. */
#include <stdlib.h>

#include "search/euler.h"
#include "tools/match/tools.h"

enum { MAX_NUMBERED = 20, TAG_TEXT_SIZE = 14, TAG_HEIGHT = 18, TAG_GAP = 10 };
enum { SEARCH_WIDTH = 1200, SEARCH_MAP_HEIGHT = 560, HISTOGRAM_GAP = 36, HISTOGRAM_HEIGHT = 170 };

struct peaks {
    size_t count, axis_count;
    double *positions, *scores;
    double *angles; /* of a search */
};

static double peak_at(const struct peaks *peaks, size_t peak, enum axis axis)
{
    return peaks->positions[(peak + 1) * peaks->axis_count - (AXIS_COUNT - axis)];
}

static size_t angle_count(const struct peaks *peaks)
{
    return peaks->axis_count == 3 ? ANGLE_COUNT : 1;
}

static struct error *load_peaks(const struct figure *figure, struct peaks *peaks)
{
    struct result_dataset position;
    struct error *error = figure_describe(figure, "position", 3, &position);
    if (error)
        return error;
    size_t most = extent_from_end(&position, 1), item = figure->choices.item;
    peaks->axis_count = extent_from_end(&position, 0);
    if (peaks->axis_count != 2 && peaks->axis_count != 3)
        return figure_refuse_shape(figure, "position");
    error = figure_load(figure, "position", size_multiply(most, peaks->axis_count), item,
                        &peaks->positions);
    if (!error)
        error = figure_load(figure, "score", most, item, &peaks->scores);
    if (!error && result_reader_has(figure->result, "angles"))
        error = figure_load(figure, "angles", most * angle_count(peaks), item, &peaks->angles);
    while (!error && peaks->count < most && isfinite(peak_at(peaks, peaks->count, AXIS_X)) &&
           isfinite(peak_at(peaks, peaks->count, AXIS_Y)))
        peaks->count++;
    return error;
}

static struct panel_axis axis_around_peaks(const struct peaks *peaks, enum axis axis,
                                           const char *label)
{
    double low = peaks->count ? INFINITY : 0, high = peaks->count ? -INFINITY : 0;
    for (size_t i = 0; i < peaks->count; i++) {
        low = fmin(low, peak_at(peaks, i, axis));
        high = fmax(high, peak_at(peaks, i, axis));
    }
    double margin = fmax(0.08 * (high - low), 8);
    return (struct panel_axis){low - margin, high + margin, label, true};
}

static struct panel_axis axis_of_region(struct box region, enum axis axis, const char *label)
{
    return axis_of_cells(label, region.corner.at[axis], 1, (size_t)region.shape.size[axis]);
}

static struct short_text describe_peaks(const struct peaks *peaks, bool has_frame)
{
    const char *view = !has_frame              ? " The input could not be read."
                       : peaks->axis_count > 2 ? " Maximum projection along z."
                                               : "";
    const char *lines = !peaks->angles          ? ""
                        : peaks->axis_count > 2 ? " Lines show the template's z axis."
                                                : " Lines show the template's x axis.";
    if (peaks->count > 1)
        return format_short("%zu peaks, with scores from %.3g down to %.3g.%s%s", peaks->count,
                            peaks->scores[0], peaks->scores[peaks->count - 1], lines, view);
    return peaks->count
               ? format_short("1 peak, with a score of %.3g.%s%s", peaks->scores[0], lines, view)
               : format_short("No peaks.%s", view);
}

static struct spot peak_spot(const struct panel *panel, const struct peaks *peaks, size_t peak)
{
    return panel_spot(panel, peak_at(peaks, peak, AXIS_X), peak_at(peaks, peak, AXIS_Y));
}

/* On a white tag, since no colour of text shows on every grey. */
static void draw_tag(const struct panel *panel, struct spot peak, struct short_text text)
{
    struct lettering style = {TAG_TEXT_SIZE, COLOUR_INK, ANCHOR_MIDDLE, .is_bold = true};
    struct rectangle tag = {peak.x + TAG_GAP, peak.y - TAG_GAP - TAG_HEIGHT,
                            canvas_text_width(panel->canvas, style, text.text) + 6, TAG_HEIGHT};
    if (tag.x + tag.width > panel->box.x + panel->box.width)
        tag.x = peak.x - TAG_GAP - tag.width;
    if (tag.y < panel->box.y)
        tag.y = peak.y + TAG_GAP;
    draw_rectangle(panel->canvas, tag, COLOUR_PAPER);
    canvas_text(panel->canvas, (struct spot){tag.x + tag.width / 2, tag.y + TAG_TEXT_SIZE}, style,
                text.text);
}

static struct short_text name_peak(const struct peaks *peaks, size_t peak)
{
    if (!peaks->angles)
        return format_short("%zu", peak + 1);
    const double *own = peaks->angles + peak * angle_count(peaks);
    return peaks->axis_count == 3
               ? format_short("%zu: %.0f°, %.0f°, %.0f°", peak + 1, own[0], own[1], own[2])
               : format_short("%zu: %.0f°", peak + 1, own[0]);
}

/* An axis of the template, as the frame shows it from above. */
static void draw_direction(const struct panel *panel, const struct peaks *peaks, size_t peak,
                           double length)
{
    size_t count = angle_count(peaks);
    float angles[ANGLE_COUNT] = {0, 0, 0};
    for (size_t i = 0; i < count; i++)
        angles[ANGLE_COUNT - count + i] =
            (float)fmod(fmax(peaks->angles[peak * count + i], -1e6), 360);
    struct matrix rotation = euler_rotation(angles);
    const double *axis = rotation.at[peaks->axis_count == 3 ? AXIS_Z : AXIS_X];
    struct spot at = peak_spot(panel, peaks, peak);
    canvas_line(panel->canvas,
                (struct spot[]){at, {at.x + length * axis[AXIS_X], at.y + length * axis[AXIS_Y]}},
                2, COLOUR_MARK, 0.8 + length / 16);
}

/* Rings leave the frame to be seen. Without one, dots show the scores. */
static void draw_peaks(const struct panel *panel, const struct peaks *peaks,
                       const struct colour_scale *scores)
{
    double spacing = sqrt(panel->box.width * panel->box.height / (double)(peaks->count + 1));
    double radius = fmin(fmax(spacing / 4, 2), 13);
    for (size_t i = peaks->count; i-- > 0;) {
        struct spot at = peak_spot(panel, peaks, i);
        if (scores)
            canvas_ring(panel->canvas, at, radius / 3, colour_of(scores, peaks->scores[i]),
                        2 * radius / 3);
        else
            canvas_ring(panel->canvas, at, radius, COLOUR_MARK, 0.8 + radius / 8);
        if (peaks->angles)
            draw_direction(panel, peaks, i, 2 * radius);
    }
    if ((peaks->count < 2 && !peaks->angles) || peaks->count > MAX_NUMBERED)
        return;
    for (size_t i = peaks->count; i-- > 0;)
        draw_tag(panel, peak_spot(panel, peaks, i), name_peak(peaks, i));
}

/* A search has its histogram below. */
static struct error *begin(struct figure *figure, struct panel *panel, const struct peaks *peaks,
                           const char *title, bool has_frame)
{
    struct short_text caption = describe_peaks(peaks, has_frame);
    if (!peaks->angles)
        return figure_begin_map(figure, panel, title, caption.text);
    double room = SEARCH_WIDTH - PANEL_LEFT - PANEL_BAR;
    panel->box =
        panel_fit(panel, (struct rectangle){PANEL_LEFT, FIGURE_TOP, room, SEARCH_MAP_HEIGHT});
    panel->box.x += round((room - panel->box.width) / 2);
    struct rectangle below = {PANEL_LEFT,
                              FIGURE_TOP + panel->box.height + PANEL_BELOW + HISTOGRAM_GAP, room,
                              HISTOGRAM_HEIGHT};
    struct error *error = figure_begin(figure, SEARCH_WIDTH, below.y + below.height + PANEL_BELOW,
                                       title, caption.text);
    panel->canvas = figure->canvas;
    return error ? error : draw_histogram(figure, below, peaks->scores, peaks->count);
}

static struct error *draw_on_frame(struct figure *figure, const struct peaks *peaks,
                                   const double *frame, const char *title)
{
    struct box region = figure->frames.stack.region;
    struct sheet sheet = {(size_t)region.shape.size[AXIS_Y], (size_t)region.shape.size[AXIS_X],
                          frame};
    struct panel panel = {.x = axis_of_region(region, AXIS_X, "x (pixel)"),
                          .y = axis_of_region(region, AXIS_Y, "y (pixel)")};
    struct colour_scale scale;
    struct error *error =
        colour_scale_fit(&scale, MAP_GREY, 0.002, frame, sheet.rows * sheet.columns);
    if (!error)
        error = begin(figure, &panel, peaks, title, true);
    if (error)
        return error;
    panel_draw_sheet(&panel, sheet, &scale);
    panel_draw_axes(&panel);
    panel_draw_colour_bar(&panel, &scale, "pixel value");
    draw_peaks(&panel, peaks, NULL);
    return NULL;
}

static struct error *draw_alone(struct figure *figure, const struct peaks *peaks, const char *title)
{
    struct panel panel = {.x = axis_around_peaks(peaks, AXIS_X, "x (pixel)"),
                          .y = axis_around_peaks(peaks, AXIS_Y, "y (pixel)")};
    struct colour_scale scale;
    struct error *error = colour_scale_fit(&scale, MAP_VIRIDIS, 0, peaks->scores, peaks->count);
    if (!error)
        error = begin(figure, &panel, peaks, title, false);
    if (error)
        return error;
    panel_draw_axes(&panel);
    panel_draw_colour_bar(&panel, &scale, "score");
    draw_peaks(&panel, peaks, &scale);
    return NULL;
}

struct error *draw_match(struct figure *figure)
{
    struct peaks peaks = {0};
    struct short_text name;
    struct error *error = figure_name_frame(figure, &name);
    if (!error)
        error = load_peaks(figure, &peaks);
    if (!error) {
        struct short_text title = format_short("Peaks in %s", name.text);
        double *frame = input_frames_project(&figure->frames, figure->choices.item);
        figure->lacks_frames = !frame;
        error = frame ? draw_on_frame(figure, &peaks, frame, title.text)
                      : draw_alone(figure, &peaks, title.text);
        free(frame);
    }
    free(peaks.positions);
    free(peaks.scores);
    free(peaks.angles);
    return error;
}
