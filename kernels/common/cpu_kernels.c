#include "background/background.h"
#include "clean/clean.h"
#include "coarse/coarse.h"
#include "condition/condition.h"
#include "correlate/correlate.h"
#include "count/count.h"
#include "decode/decode.h"
#include "deform/deform.h"
#include "field/field.h"
#include "move/move.h"
#include "peaks/peaks.h"
#include "phase/phase.h"
#include "quantise/quantise.h"
#include "refine/refine.h"
#include "score/score.h"
#include "subsets/subsets.h"
#include "subshift/subshift.h"
#include "texture/texture.h"

const struct kernel *const cpu_kernels[STAGE_COUNT] = {
    [STAGE_CONDITION] = &condition_cpu, [STAGE_SCORE] = &score_cpu,
    [STAGE_PHASE] = &phase_cpu,         [STAGE_PEAKS] = &peaks_cpu,
    [STAGE_CLEAN] = &clean_cpu,         [STAGE_COARSE] = &coarse_cpu,
    [STAGE_REFINE] = &refine_cpu,       [STAGE_SUBSHIFT] = &subshift_cpu,
    [STAGE_MOVE] = &move_cpu,           [STAGE_BACKGROUND] = &background_cpu,
    [STAGE_DEFORM] = &deform_cpu,       [STAGE_CORRELATE] = &correlate_cpu,
    [STAGE_FIELD] = &field_cpu,         [STAGE_SUBSETS] = &subsets_cpu,
    [STAGE_QUANTISE] = &quantise_cpu,   [STAGE_COUNT_PAIRS] = &count_cpu,
    [STAGE_TEXTURE] = &texture_cpu,     [STAGE_DECODE] = &decode_cpu,
};
