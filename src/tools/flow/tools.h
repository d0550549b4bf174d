#ifndef SLABCORR_TOOLS_FLOW_TOOLS_H
#define SLABCORR_TOOLS_FLOW_TOOLS_H

#include "tools/tools.h"

extern const struct scene vortex_scene;
struct error *draw_flow(struct figure *figure);
void describe_flow(struct table *table);
extern const struct xdmf_field flow_fields[];

#endif
