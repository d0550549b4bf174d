#include "tools/plot/panel.h"

#include <math.h>

enum { TICK_LENGTH = 6, BAR_GAP = 22, BAR_WIDTH = 22, BAR_TIP = 14, MIN_SIDE = 120 };
enum { ROOM_FOR_X_TICK = 80, ROOM_FOR_Y_TICK = 30, ENOUGH_Y_TICKS = 10, MAX_TICKS = 32 };

enum side { SIDE_LEFT, SIDE_RIGHT };

struct ticks {
    size_t count;
    double values[MAX_TICKS];
};

struct panel_axis axis_of_cells(const char *label, double first, double step, size_t count)
{
    return (struct panel_axis){first - step / 2, first + step * ((double)count - 0.5), label, true};
}

struct rectangle panel_fit(const struct panel *panel, struct rectangle most)
{
    double width = panel->x.to - panel->x.from, height = panel->y.to - panel->y.from;
    double scale = fmin(most.width / width, most.height / height);
    return (struct rectangle){most.x, most.y, round(fmax(width * scale, MIN_SIDE)),
                              round(fmax(height * scale, MIN_SIDE))};
}

static double fraction_along(const struct panel_axis *axis, double value)
{
    return (value - axis->from) / (axis->to - axis->from);
}

struct spot panel_spot(const struct panel *panel, double x, double y)
{
    return (struct spot){panel->box.x + panel->box.width * fraction_along(&panel->x, x),
                         panel->box.y + panel->box.height * fraction_along(&panel->y, y)};
}

double round_up_plainly(double value)
{
    double power = pow(10, floor(log10(value))), ratio = value / power;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static struct ticks space_ticks(const struct panel_axis *axis, double wanted)
{
    double low = fmin(axis->from, axis->to), high = fmax(axis->from, axis->to);
    double step = round_up_plainly((high - low) / wanted);
    if (axis->counts)
        step = fmax(step, 1);
    struct ticks ticks = {0};
    double first = ceil(low / step - 1e-9);
    while (ticks.count < MAX_TICKS && first + (double)ticks.count <= high / step + 1e-9) {
        ticks.values[ticks.count] = (first + (double)ticks.count) * step;
        ticks.count++;
    }
    return ticks;
}

/* A single tick would give no scale. */
static struct ticks choose_ticks(const struct panel_axis *axis, double wanted)
{
    struct ticks ticks = space_ticks(axis, fmax(wanted, 3));
    return ticks.count < 2 ? space_ticks(axis, 6) : ticks;
}

static struct ticks choose_y_ticks(const struct panel *panel)
{
    return choose_ticks(&panel->y, fmin(panel->box.height / ROOM_FOR_Y_TICK, ENOUGH_Y_TICKS));
}

static struct short_text tick_text(const struct panel_axis *axis, double value)
{
    if (axis->name_tick)
        return axis->name_tick(axis->context, value);
    return format_short("%s%.13g", value < 0 ? "−" : "", fabs(value));
}

static void draw_segment(struct canvas *canvas, struct spot from, struct spot to, uint32_t colour)
{
    canvas_line(canvas, (struct spot[]){from, to}, 2, colour, 1.2);
}

void draw_fitted_text(struct canvas *canvas, struct spot at, struct lettering style, double room,
                      const char *text)
{
    double width = canvas_text_width(canvas, style, text);
    if (width > room)
        style.size *= room / width;
    canvas_text(canvas, at, style, text);
}

static void draw_x_axis(const struct panel *panel)
{
    struct rectangle box = panel->box;
    double edge = box.y + box.height + panel->x.gap;
    struct lettering style = {TICK_TEXT_SIZE, COLOUR_INK, ANCHOR_MIDDLE};
    struct ticks ticks = choose_ticks(&panel->x, box.width / ROOM_FOR_X_TICK);
    for (size_t i = 0; i < ticks.count; i++) {
        double x = panel_spot(panel, ticks.values[i], 0).x;
        draw_segment(panel->canvas, (struct spot){x, edge}, (struct spot){x, edge + TICK_LENGTH},
                     COLOUR_INK);
        canvas_text(panel->canvas, (struct spot){x, edge + 25}, style,
                    tick_text(&panel->x, ticks.values[i]).text);
    }
    style.size = LABEL_TEXT_SIZE;
    canvas_text(panel->canvas, (struct spot){box.x + box.width / 2, edge + 54}, style,
                panel->x.label);
}

static void draw_y_axis(const struct panel *panel, enum side side)
{
    struct rectangle box = panel->box;
    bool is_left = side == SIDE_LEFT;
    double outwards = is_left ? -1 : 1, room = is_left ? 58 : 66, widest = 0;
    double edge = is_left ? box.x - panel->y.gap : box.x + box.width;
    struct lettering style = {TICK_TEXT_SIZE, COLOUR_INK, is_left ? ANCHOR_END : ANCHOR_START};
    struct ticks ticks = choose_y_ticks(panel);
    for (size_t i = 0; i < ticks.count; i++)
        widest = fmax(widest, canvas_text_width(panel->canvas, style,
                                                tick_text(&panel->y, ticks.values[i]).text));
    style.size *= room / fmax(widest, room);
    for (size_t i = 0; i < ticks.count; i++) {
        double y = panel_spot(panel, 0, ticks.values[i]).y;
        draw_segment(panel->canvas, (struct spot){edge, y},
                     (struct spot){edge + outwards * TICK_LENGTH, y}, COLOUR_INK);
        canvas_text(panel->canvas, (struct spot){edge + outwards * 10, y + 0.36 * style.size},
                    style, tick_text(&panel->y, ticks.values[i]).text);
    }
    double x = edge + outwards * (fmin(widest, room) + (is_left ? 22 : 32));
    style = (struct lettering){LABEL_TEXT_SIZE, COLOUR_INK, ANCHOR_MIDDLE, .runs_upwards = true};
    draw_fitted_text(panel->canvas, (struct spot){x, box.y + box.height / 2}, style,
                     box.height + 70, panel->y.label);
}

static void draw_outline(struct canvas *canvas, struct rectangle box)
{
    double right = box.x + box.width, bottom = box.y + box.height;
    struct spot corners[] = {
        {box.x, box.y}, {right, box.y}, {right, bottom}, {box.x, bottom}, {box.x, box.y}};
    canvas_line(canvas, corners, ARRAY_LENGTH(corners), COLOUR_INK, 1.2);
}

void draw_rectangle(struct canvas *canvas, struct rectangle box, uint32_t colour)
{
    double right = box.x + box.width, bottom = box.y + box.height;
    struct spot corners[] = {{box.x, box.y}, {right, box.y}, {right, bottom}, {box.x, bottom}};
    canvas_polygon(canvas, corners, ARRAY_LENGTH(corners), colour);
}

void panel_draw_axes(const struct panel *panel)
{
    draw_outline(panel->canvas, panel->box);
    if (panel->x.label)
        draw_x_axis(panel);
    if (panel->y.label)
        draw_y_axis(panel, SIDE_LEFT);
}

void panel_draw_grid(const struct panel *panel)
{
    struct ticks ticks = choose_y_ticks(panel);
    for (size_t i = 0; i < ticks.count; i++)
        draw_segment(panel->canvas, panel_spot(panel, panel->x.from, ticks.values[i]),
                     panel_spot(panel, panel->x.to, ticks.values[i]), COLOUR_GRID);
}

struct shaded_sheet {
    struct sheet sheet;
    const struct colour_scale *scale;
};

/* The cells whose centres lie in a span, or else the one under its middle. */
static void find_cells(double start, double length, size_t count, size_t *first, size_t *end)
{
    *first = (size_t)(start * (double)count + 0.5);
    *end = size_min((size_t)((start + length) * (double)count + 0.5), count);
    if (*end <= *first) {
        *first = (size_t)((start + length / 2) * (double)count);
        *end = *first + 1;
    }
}

static uint32_t shade_sheet(const void *context, struct rectangle part)
{
    const struct shaded_sheet *shaded = context;
    size_t top, bottom, left, right;
    find_cells(part.y, part.height, shaded->sheet.rows, &top, &bottom);
    find_cells(part.x, part.width, shaded->sheet.columns, &left, &right);
    double sum = 0, count = 0;
    for (size_t row = top; row < bottom; row++)
        for (size_t column = left; column < right; column++) {
            double value = shaded->sheet.values[row * shaded->sheet.columns + column];
            sum += isfinite(value) ? value : 0;
            count += isfinite(value) ? 1 : 0;
        }
    return colour_of(shaded->scale, count > 0 ? sum / count : NAN);
}

void panel_draw_sheet(const struct panel *panel, struct sheet sheet,
                      const struct colour_scale *scale)
{
    canvas_raster(panel->canvas, panel->box, shade_sheet, &(struct shaded_sheet){sheet, scale});
    size_t count = sheet.rows * sheet.columns, first_finite = 0;
    while (first_finite < count && !isfinite(sheet.values[first_finite]))
        first_finite++;
    if (first_finite == count)
        panel_draw_remark(panel, "Nothing was measured");
}

static uint32_t shade_bar(const void *context, struct rectangle part)
{
    const struct colour_scale *scale = context;
    return colour_of(scale, scale->high - (scale->high - scale->low) * (part.y + part.height / 2));
}

static void draw_bar_tip(const struct panel *bar, double y, double height, uint32_t colour)
{
    struct spot corners[] = {
        {bar->box.x, y}, {bar->box.x + BAR_WIDTH / 2.0, y + height}, {bar->box.x + BAR_WIDTH, y}};
    canvas_polygon(bar->canvas, corners, ARRAY_LENGTH(corners), colour);
    canvas_line(bar->canvas, corners, ARRAY_LENGTH(corners), COLOUR_INK, 1.2);
}

void panel_draw_colour_bar(const struct panel *panel, const struct colour_scale *scale,
                           const char *label)
{
    double above = scale->clips_high ? BAR_TIP : 0, below = scale->clips_low ? BAR_TIP : 0;
    struct panel bar = {panel->canvas,
                        {panel->box.x + panel->box.width + BAR_GAP, panel->box.y + above, BAR_WIDTH,
                         panel->box.height - above - below},
                        {0, 1},
                        {scale->high, scale->low, label}};
    canvas_raster(bar.canvas, bar.box, shade_bar, scale);
    if (scale->clips_high)
        draw_bar_tip(&bar, bar.box.y, -BAR_TIP, colour_along(scale->map, 1));
    if (scale->clips_low)
        draw_bar_tip(&bar, bar.box.y + bar.box.height, BAR_TIP, colour_along(scale->map, 0));
    draw_outline(bar.canvas, bar.box);
    draw_y_axis(&bar, SIDE_RIGHT);
}

void panel_draw_heading(const struct panel *panel, const char *text)
{
    draw_fitted_text(panel->canvas,
                     (struct spot){panel->box.x + panel->box.width / 2, panel->box.y - 12},
                     (struct lettering){LABEL_TEXT_SIZE, COLOUR_INK, ANCHOR_MIDDLE},
                     panel->box.width + 70, text);
}

void panel_draw_remark(const struct panel *panel, const char *text)
{
    struct lettering style = {LABEL_TEXT_SIZE, COLOUR_FAINT_INK, ANCHOR_MIDDLE};
    struct spot middle = {panel->box.x + panel->box.width / 2,
                          panel->box.y + panel->box.height / 2};
    double width = fmin(canvas_text_width(panel->canvas, style, text) + 24, panel->box.width - 8);
    draw_rectangle(panel->canvas,
                   (struct rectangle){middle.x - width / 2, middle.y - 20, width, 40},
                   COLOUR_PAPER);
    draw_fitted_text(panel->canvas, (struct spot){middle.x, middle.y + 7}, style, width - 12, text);
}
