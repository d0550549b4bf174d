/* What an analysis may ask of its input, and of the other files that its options name. */
#ifndef SLABCORR_ENGINE_PLAN_ANALYSIS_INPUT_H
#define SLABCORR_ENGINE_PLAN_ANALYSIS_INPUT_H

#include "engine/plan/plan.h"

/* Once the plan has its stack and its detector. */
struct analysis_input analysis_input_make(struct plan *plan);

#endif
