/* The functions of loops.def, for the back ends. */
#ifndef SLABCORR_KERNELS_LOOPS_H
#define SLABCORR_KERNELS_LOOPS_H

#include "amplitude/amplitude_math.h"
#include "score/wide_math.h"
#include "search/choose_math.h"
#include "search/sums_math.h"
#include "search/turn_math.h"
#include "search/winners_math.h"
#include "series/counts_math.h"
#include "series/every_math.h"
#include "series/intake_math.h"
#include "tiles/levels_math.h"
#include "whiten/whiten_math.h"

#endif
