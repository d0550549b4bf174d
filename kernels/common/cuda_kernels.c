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

const struct kernel *const cuda_kernels[STAGE_COUNT] = {
    [STAGE_CONDITION] = &condition_cuda, [STAGE_SCORE] = &score_cuda,
    [STAGE_PHASE] = &phase_cuda,         [STAGE_PEAKS] = &peaks_cuda,
    [STAGE_CLEAN] = &clean_cuda,         [STAGE_COARSE] = &coarse_cuda,
    [STAGE_REFINE] = &refine_cuda,       [STAGE_SUBSHIFT] = &subshift_cuda,
    [STAGE_MOVE] = &move_cuda,           [STAGE_BACKGROUND] = &background_cuda,
    [STAGE_DEFORM] = &deform_cuda,       [STAGE_CORRELATE] = &correlate_cuda,
    [STAGE_FIELD] = &field_cuda,         [STAGE_SUBSETS] = &subsets_cuda,
    [STAGE_QUANTISE] = &quantise_cuda,   [STAGE_COUNT_PAIRS] = &count_cuda,
    [STAGE_TEXTURE] = &texture_cuda,     [STAGE_DECODE] = &decode_cuda,
};
