/* What an analysis may ask of its input, and of the other files that its options name. */
#ifndef SLABCORR_ENGINE_PLAN_SUPPLY_H
#define SLABCORR_ENGINE_PLAN_SUPPLY_H

#include "engine/plan/plan.h"

/* Once the plan has its stack and its detector. */
struct analysis_input supply_input(struct plan *plan);

#endif
