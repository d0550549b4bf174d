/* The plain way to solve a linear system, for the references. */
#ifndef SLABCORR_KERNELS_SOLVE_REFERENCE_H
#define SLABCORR_KERNELS_SOLVE_REFERENCE_H

#include "base/portable.h"

enum { MAX_UNKNOWNS = 12 };

struct linear_system {
    int count;
    double matrix[MAX_UNKNOWNS][MAX_UNKNOWNS], right[MAX_UNKNOWNS];
};

/* By Gauss-Jordan elimination, with no exchange of rows. Returns whether each pivot is above
 * `share` of its diagonal element; with 0, whether a symmetric matrix is positive definite. */
bool solve_reference(struct linear_system system, double share, double *solution);

#endif
