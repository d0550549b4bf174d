#ifndef SLABCORR_TOOLS_ALIGN_TOOLS_H
#define SLABCORR_TOOLS_ALIGN_TOOLS_H

#include "tools/tools.h"

extern const struct scene cells_scene;
struct error *draw_align(struct figure *figure);
void describe_align(struct table *table);

#endif
