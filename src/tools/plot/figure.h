/* A picture of a result, and what the figures of all analyses share. */
#ifndef SLABCORR_TOOLS_PLOT_FIGURE_H
#define SLABCORR_TOOLS_PLOT_FIGURE_H

#include "formats/hdf5/result/result_reader.h"
#include "tools/plot/input_frames.h"
#include "tools/plot/panel.h"

enum { FIGURE_TOP = 124 }; /* under the title */

#define QUANTITY_NAMES                                                                             \
    "auto|speed|score|uz|uy|ux|ezz|eyy|exx|eyz|exz|exy|uncertainty|vorticity|divergence|swirl|"    \
    "rotation|e1|e2|e3|hzz|hyy|hxx|hyz|hxz|hxy"

struct figure_choices {
    size_t item, relation;
    bool names_item;
    int quantity; /* its place in QUANTITY_NAMES */
    enum figure_format format;
};

struct figure {
    const struct result_reader *result;
    const struct run_settings *run;
    const void *analysis_settings;
    struct figure_choices choices;
    struct input_frames frames;
    bool lacks_frames; /* it would have shown them, but for their problem */
    struct canvas *canvas;
    double right; /* where its texts end */
};

/* Opens the canvas, and heads it with the title, the input's name and a caption. */
struct error *figure_begin(struct figure *figure, double width, double height, const char *title,
                           const char *caption);

/* As figure_begin, for one panel with equal scales and a colour bar. Gives the panel its place. */
struct error *figure_begin_map(struct figure *figure, struct panel *panel, const char *title,
                               const char *caption);

/* Describes a dataset, and refuses one that is empty or has fewer than `least_rank` axes. */
struct error *figure_describe(const struct figure *figure, const char *name, int least_rank,
                              struct result_dataset *dataset);

/* Reads item `item` of a dataset with `item_values` for each. Free them after an error too. */
struct error *figure_load(const struct figure *figure, const char *name, size_t item_values,
                          size_t item, double **values);

struct error *figure_check_item(const struct figure *figure, size_t item_count);

/* Checks the chosen item, which is a frame, and names it: "frame 7 (scan position 1, 3)". */
struct error *figure_name_frame(const struct figure *figure, struct short_text *name);

struct error *figure_refuse_shape(const struct figure *figure, const char *name) NEVER_NULL;

static inline size_t extent_from_end(const struct result_dataset *dataset, int place)
{
    return dataset->extents[dataset->rank - 1 - place];
}

#endif
