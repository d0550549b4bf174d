/* What demo, plot and export know of each analysis. */
#ifndef SLABCORR_TOOLS_TOOLS_H
#define SLABCORR_TOOLS_TOOLS_H

#include "tools/demo/scene.h"
#include "tools/export/table.h"
#include "tools/export/xdmf.h"
#include "tools/plot/figure.h"

struct analysis_tools {
    const char *analysis;
    const struct scene *scene;
    struct error *(*draw)(struct figure *figure); /* opens the figure's canvas */
    void (*describe)(struct table *table);        /* adds the CSV's rows and columns */
    const struct xdmf_field *fields;              /* optional */
    struct error *(*write_star)(const struct result_reader *result, double pixel_size,
                                FILE *stream); /* optional */
    bool takes_quantity, takes_relation;       /* of the figure's choices */
};

/* In the order of the table of analyses. Ends on a row without one. */
extern const struct analysis_tools analysis_tools[];
const struct analysis_tools *analysis_tools_named(const char *analysis);

/* For a message: the analyses whose rows pass a test, as "A" or "A or B". */
struct short_text analysis_tools_list(bool (*passes)(const struct analysis_tools *tools));

#endif
