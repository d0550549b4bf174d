#ifndef SLABCORR_TOOLS_MATCH_TOOLS_H
#define SLABCORR_TOOLS_MATCH_TOOLS_H

#include "tools/tools.h"

extern const struct scene spots_scene;
struct error *draw_match(struct figure *figure);
void describe_match(struct table *table);

/* RELION's particles. A `pixel_size` of 0 angstrom takes the input's, if it states one. */
struct error *write_match_star(const struct result_reader *result, double pixel_size, FILE *stream);

/* Of a search's best scores, its peaks' and its cuts. */
struct error *draw_histogram(const struct figure *figure, struct rectangle box,
                             const double *scores, size_t count);

#endif
