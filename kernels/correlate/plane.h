/* The CPU's search of one window's correlations. */
#ifndef SLABCORR_KERNELS_CORRELATE_PLANE_H
#define SLABCORR_KERNELS_CORRELATE_PLANE_H

#include "correlate/correlate.h"

/* The plane lies in a border of one value on every side, and two more arrays of that size follow.
 */
static inline struct shape plane_storage(const struct correlate_problem *problem)
{
    struct shape storage = problem->window;
    for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++)
        storage.size[axis] += 2;
    return storage;
}

static inline size_t plane_floats(const struct correlate_problem *problem)
{
    return 3 * shape_volume(plane_storage(problem));
}

static inline float *plane_at(const struct correlate_problem *problem, float *plane,
                              struct point at)
{
    return plane + shape_index(plane_storage(problem),
                               point_add(at, point_make(problem->axis_count - 2, 1, 1)));
}

/* The caller has filled in all but the border. It overwrites the plane. */
struct plane_peak plane_search(const struct correlate_problem *problem, float *plane, bool judges);

#endif
