#include "tools/plot/figure.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "io/locator.h"

enum { TITLE_LEFT = 28, MIN_WIDTH = 760, MAP_WIDTH = 950, MAP_HEIGHT = 620 };

/* Without its folders, which mean nothing to an audience. */
static struct error *draw_input_name(const struct figure *figure, struct spot at,
                                     struct lettering style, double room)
{
    const char *all = figure->run->input;
    struct locator input = {0};
    char *first = strndup(all, strcspn(all, "\n"));
    struct error *error = first ? locator_parse(first, &input) : error_out_of_memory();
    char *file = error ? NULL : path_last_part(input.file);
    char *name =
        file ? text_format("%s%s%s%s", file, input.path ? ":" : "", input.path ? input.path : "",
                           name_is_list(all) ? " and the files after it" : "")
             : NULL;
    free(file);
    free(first);
    if (name)
        draw_fitted_text(figure->canvas, at, style, room, name);
    else if (!error)
        error = error_out_of_memory();
    free(name);
    locator_release(&input);
    return error;
}

struct error *figure_begin(struct figure *figure, double width, double height, const char *title,
                           const char *caption)
{
    struct error *error = canvas_open(&figure->canvas, figure->choices.format, width, height);
    if (error)
        return error;
    figure->right = width - TITLE_LEFT;
    double room = figure->right - TITLE_LEFT;
    struct lettering small = {17, COLOUR_FAINT_INK};
    draw_fitted_text(figure->canvas, (struct spot){TITLE_LEFT, 44},
                     (struct lettering){26, COLOUR_INK, .is_bold = true}, room, title);
    draw_fitted_text(figure->canvas, (struct spot){TITLE_LEFT, 97}, small, room, caption);
    return draw_input_name(figure, (struct spot){TITLE_LEFT, 73}, small, room);
}

struct error *figure_begin_map(struct figure *figure, struct panel *panel, const char *title,
                               const char *caption)
{
    panel->box =
        panel_fit(panel, (struct rectangle){PANEL_LEFT, FIGURE_TOP, MAP_WIDTH, MAP_HEIGHT});
    double needed = PANEL_LEFT + panel->box.width + PANEL_BAR, width = fmax(needed, MIN_WIDTH);
    panel->box.x += round((width - needed) / 2);
    struct error *error =
        figure_begin(figure, width, FIGURE_TOP + panel->box.height + PANEL_BELOW, title, caption);
    panel->canvas = figure->canvas;
    return error;
}

struct error *figure_refuse_shape(const struct figure *figure, const char *name)
{
    return error_refused("%s of %s is not as slabcorr wrote it", name, figure->result->name);
}

struct error *figure_describe(const struct figure *figure, const char *name, int least_rank,
                              struct result_dataset *dataset)
{
    struct error *error = result_reader_describe(figure->result, name, dataset);
    if (!error && (dataset->rank < least_rank || !dataset->value_count))
        error = figure_refuse_shape(figure, name);
    return error;
}

struct error *figure_load(const struct figure *figure, const char *name, size_t item_values,
                          size_t item, double **values)
{
    struct result_dataset dataset;
    struct error *error = result_reader_describe(figure->result, name, &dataset);
    return error ? error
                 : result_reader_load(figure->result, &dataset, item_values, item, 1, values);
}

struct error *figure_check_item(const struct figure *figure, size_t item_count)
{
    return figure->choices.item < item_count
               ? NULL
               : error_refused("--item is %zu, but the last item of %s is %zu",
                               figure->choices.item, figure->result->name, item_count - 1);
}

struct error *figure_name_frame(const struct figure *figure, struct short_text *name)
{
    struct result_dataset indices;
    size_t item = figure->choices.item;
    double index = 0;
    struct error *error = figure_describe(figure, "frame_index", 1, &indices);
    if (!error)
        error = figure_check_item(figure, indices.value_count);
    if (!error)
        error = result_reader_read(figure->result, &indices, 1, item, 1, &index);
    if (error)
        return error;
    *name = indices.rank == 2 ? format_short("frame %.0f (scan position %zu, %zu)", index,
                                             item / indices.extents[1], item % indices.extents[1])
                              : format_short("frame %.0f", index);
    return NULL;
}
