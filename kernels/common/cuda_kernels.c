#include "condition/condition.h"
#include "peaks/peaks.h"
#include "phase/phase.h"
#include "score/score.h"

const struct kernel *const cuda_kernels[STAGE_COUNT] = {
    [STAGE_CONDITION] = &condition_cuda,
    [STAGE_SCORE] = &score_cuda,
    [STAGE_PHASE] = &phase_cuda,
    [STAGE_PEAKS] = &peaks_cuda,
};
