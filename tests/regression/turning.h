/* A motion whose derived fields are known, for the tests of plot and export. */
#ifndef SLABCORR_TESTS_TURNING_H
#define SLABCORR_TESTS_TURNING_H

#include "support/datasets.h"

/* Three images or volumes. Each turns 0.02 radians further anticlockwise on a screen, and grows by
 * 1 % along x. Volumes also turn about y and x. */
struct test_dataset turning_specks(size_t axes);

#endif
