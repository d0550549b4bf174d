/* How the tuned versions count. A ring has the opposite of each of its offsets, so they walk half
 * of it, and mirror the counts at the end. And nearly every pixel has all of its partners, so in
 * place of the pairs they count the partners that are missing. */
#ifndef SLABCORR_KERNELS_COUNT_WALKS_H
#define SLABCORR_KERNELS_COUNT_WALKS_H

#include "count/count.h"

BEGIN_C_DECLARATIONS

/* A relation's offsets, without those that are longer than the frame. */
struct walk {
    size_t first;
    int count;
    int distance; /* as the relation's */
};

struct walks {
    struct walk *walks; /* for each relation */
    struct offset *offsets;
    size_t offset_count;
    int reach; /* the longest along either axis */
};

/* Release them after an error too. */
struct error *walks_make(const struct count_problem *problem, struct walks *walks);
void walks_release(struct walks *walks);

SHARED_INLINE int walk_partners(struct walk walk)
{
    return walk.distance ? 2 * walk.count : walk.count;
}

/* Along an axis, the pixels within `reach` of one. */
SHARED_INLINE int64_t pixels_within(int at, int side, int reach)
{
    return int_min(at, reach) + int_min(side - 1 - at, reach) + 1;
}

/* Of a ring, in a frame that has no gaps. */
SHARED_INLINE int ring_partners_outside(struct shape shape, struct walk walk, int y, int x)
{
    int height = shape.size[AXIS_Y], width = shape.size[AXIS_X], reach = walk.distance;
    return walk_partners(walk) -
           (int)(pixels_within(y, height, reach) * pixels_within(x, width, reach) -
                 pixels_within(y, height, reach - 1) * pixels_within(x, width, reach - 1));
}

SHARED_INLINE float count_probability(uint64_t count, uint64_t pairs)
{
    return pairs ? (float)((double)count / (double)pairs) : NAN;
}

/* Turns what the walks left for one bin, of like with like, into the result. */
SHARED_INLINE void finish_same(struct walk walk, uint64_t pixels, uint64_t *count, uint64_t *pairs,
                               float *probability)
{
    *count *= walk.distance ? 2 : 1;
    *pairs = pixels * (uint64_t)walk_partners(walk) - *pairs;
    *probability = count_probability(*count, *pairs);
}

/* For a cell of a ring's matrix on or above the diagonal, and its mirror image. */
SHARED_INLINE void mirror_cell(uint64_t *matrix, size_t bins, size_t row, size_t column)
{
    uint64_t both = matrix[row * bins + column] + matrix[column * bins + row];
    matrix[row * bins + column] = matrix[column * bins + row] = both;
}

END_C_DECLARATIONS

#endif
