#ifndef SLABCORR_TOOLS_MATCH_TOOLS_H
#define SLABCORR_TOOLS_MATCH_TOOLS_H

#include "tools/tools.h"

extern const struct scene spots_scene;
struct error *draw_match(struct figure *figure);
void describe_match(struct table *table);

#endif
