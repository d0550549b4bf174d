#ifndef SLABCORR_TOOLS_ALIGN_TOOLS_H
#define SLABCORR_TOOLS_ALIGN_TOOLS_H

#include "common/frame_shift.h"
#include "tools/tools.h"

extern const struct scene cells_scene;
struct error *draw_align(struct figure *figure);
void describe_align(struct table *table);

/* A result that does not say has translations. */
struct error *read_model(const struct result_reader *reader, enum model *model);

#endif
