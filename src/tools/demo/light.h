/* The expected counts of a square frame, and what a camera makes of them. */
#ifndef SLABCORR_TOOLS_DEMO_LIGHT_H
#define SLABCORR_TOOLS_DEMO_LIGHT_H

#include <stdbool.h>

#include "base/random.h"

struct light {
    int side;
    float *counts;
};

struct blob {
    double centre[2];
    double sigma, counts;
    bool is_flat; /* with a plateau and a steep edge, instead of a Gaussian's profile */
};

void light_fill(struct light light, double counts);
void light_add_blob(struct light light, struct blob blob);

/* Adds shot noise. */
void light_expose(struct light light, struct random *random, uint16_t *pixels);

#endif
