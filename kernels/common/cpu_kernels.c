#include "condition/condition.h"
#include "peaks/peaks.h"
#include "phase/phase.h"
#include "score/score.h"

const struct kernel *const cpu_kernels[STAGE_COUNT] = {
    [STAGE_CONDITION] = &condition_cpu,
    [STAGE_SCORE] = &score_cpu,
    [STAGE_PHASE] = &phase_cpu,
    [STAGE_PEAKS] = &peaks_cpu,
};
