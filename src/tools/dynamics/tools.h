#ifndef SLABCORR_TOOLS_DYNAMICS_TOOLS_H
#define SLABCORR_TOOLS_DYNAMICS_TOOLS_H

#include "tools/tools.h"

extern const struct scene brownian_scene;
struct error *draw_dynamics(struct figure *figure);
void describe_dynamics(struct table *table);

#endif
