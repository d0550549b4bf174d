/* The score stage's wide path, for every device. */
#ifndef SLABCORR_KERNELS_WIDE_H
#define SLABCORR_KERNELS_WIDE_H

#include "base/limits.h"
#include "score/score_tiling.h"
#include "tiles/levels.h"
#include "tiles/transform.h"

BEGIN_C_DECLARATIONS

/* It starts zeroed, and must not move. */
struct wide_path {
    struct transform transform;
    struct leveller leveller;
    size_t pairs_at_once;
    int planes_at_once;
    bool has_spectrum[LIMIT_THREADS];
    struct block unit_pattern, spectrum, fields, pixels, plane_sums, column_sums, redo;
};

/* Close it after an error too. */
struct error *wide_open(struct wide_path *wide, const struct score_tiling *tiling,
                        const struct kernel_site *site);
void wide_close(struct wide_path *wide);

/* `tiling` has the device's pointers. Returns a byte on the device for each of its tiles in each
 * frame, which is set where the f64 path must score that tile again. */
const uint8_t *wide_score(struct queue queue, struct wide_path *wide,
                          const struct score_tiling *tiling, const struct score_arguments *call);

END_C_DECLARATIONS

#endif
