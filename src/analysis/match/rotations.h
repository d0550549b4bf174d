/* The rotations that a search tries. */
#ifndef SLABCORR_ANALYSIS_MATCH_ROTATIONS_H
#define SLABCORR_ANALYSIS_MATCH_ROTATIONS_H

#include "analysis/analysis.h"
#include "search/search.h"

/* A point group: C, D, T, O or I, and the order of its axis along z. */
struct symmetry {
    char family;
    int order;
};

struct rotation_choice {
    double step;      /* or 0 */
    const char *list; /* or NULL */
};

/* Free the angles. */
struct rotations {
    size_t count;
    float (*angles)[ANGLE_COUNT];
};

/* Without a step or a list, there is one rotation, by nothing. */
struct error *rotations_make(struct rotation_choice choice, struct symmetry symmetry,
                             const struct analysis_input *input, struct rotations *rotations);

/* Few rotations in space, so that every other is within the step of one, or of its image under the
 * symmetry. Gives their number, and fills `angles` unless that is NULL. */
size_t rotation_grid(double step, struct symmetry symmetry, float (*angles)[ANGLE_COUNT]);

#endif
