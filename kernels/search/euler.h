/* RELION's angles, in degrees. At an offset d from a particle's centre, a frame shows the template
 * at Rz(rot) Ry(tilt) Rz(psi) d. */
#ifndef SLABCORR_KERNELS_EULER_H
#define SLABCORR_KERNELS_EULER_H

#include "base/shape.h"
#include "common/matrix.h"

enum { ANGLE_ROT, ANGLE_TILT, ANGLE_PSI, ANGLE_COUNT };

/* Right-handed, from one axis towards another. Exact at right angles. */
SHARED_INLINE struct matrix plane_rotation(double degrees, int from, int to)
{
    double quarters = rint(degrees / 90), rest = (degrees - 90 * quarters) * (M_PI / 180);
    int quadrant = (int)(quarters - 4 * floor(quarters / 4));
    double along = cos(rest), across = sin(rest), sign = quadrant < 2 ? 1 : -1;
    struct matrix matrix = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    matrix.at[from][from] = matrix.at[to][to] = sign * (quadrant % 2 ? -across : along);
    matrix.at[to][from] = sign * (quadrant % 2 ? along : across);
    matrix.at[from][to] = -matrix.at[to][from];
    return matrix;
}

/* Takes an offset in the frame to one in the template, both in array order. */
SHARED_INLINE struct matrix euler_rotation(const float *angles)
{
    struct matrix rot = plane_rotation(angles[ANGLE_ROT], AXIS_X, AXIS_Y);
    struct matrix tilt = plane_rotation(angles[ANGLE_TILT], AXIS_Z, AXIS_X);
    struct matrix psi = plane_rotation(angles[ANGLE_PSI], AXIS_X, AXIS_Y);
    struct matrix later = matrix_multiply(&rot, &tilt);
    return matrix_multiply(&later, &psi);
}

#endif
