#ifndef SLABCORR_TOOLS_CORRELOGRAM_TOOLS_H
#define SLABCORR_TOOLS_CORRELOGRAM_TOOLS_H

#include "tools/tools.h"

extern const struct scene textures_scene;
struct error *draw_correlogram(struct figure *figure);
void describe_correlogram(struct table *table);

#endif
