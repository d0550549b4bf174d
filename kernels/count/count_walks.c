#include "count/count_walks.h"

#include <stdlib.h>

/* Counts it, and stores it once there is room. */
static void add_offset(struct shape shape, struct offset offset, struct walks *walks)
{
    if (abs(offset.dy) >= shape.size[AXIS_Y] || abs(offset.dx) >= shape.size[AXIS_X])
        return;
    if (walks->offsets)
        walks->offsets[walks->offset_count] = offset;
    walks->offset_count++;
    walks->reach = int_max(walks->reach, int_max(abs(offset.dy), abs(offset.dx)));
}

/* The half that lies later in memory. */
static void add_ring(struct shape shape, int distance, struct walks *walks)
{
    for (int dy = 0; dy < int_min(distance, shape.size[AXIS_Y]); dy++) {
        if (dy > 0)
            add_offset(shape, (struct offset){dy, -distance}, walks);
        add_offset(shape, (struct offset){dy, distance}, walks);
    }
    int most = int_min(distance, shape.size[AXIS_X] - 1);
    for (int dx = -most; dx <= most; dx++)
        add_offset(shape, (struct offset){distance, dx}, walks);
}

static void list_offsets(const struct count_problem *problem, struct walks *walks)
{
    walks->offset_count = 0;
    for (size_t i = 0; i < problem->relation_count; i++) {
        struct relation relation = problem->relations[i];
        size_t first = walks->offset_count;
        if (relation.distance)
            add_ring(problem->shape, relation.distance, walks);
        else
            add_offset(problem->shape, relation.offset, walks);
        walks->walks[i] =
            (struct walk){first, (int)(walks->offset_count - first), relation.distance};
    }
}

struct error *walks_make(const struct count_problem *problem, struct walks *walks)
{
    *walks = (struct walks){calloc(problem->relation_count, sizeof *walks->walks)};
    if (!walks->walks)
        return error_out_of_memory();
    list_offsets(problem, walks);
    walks->offsets = calloc(walks->offset_count + 1, sizeof *walks->offsets);
    if (!walks->offsets)
        return error_out_of_memory();
    list_offsets(problem, walks);
    return NULL;
}

void walks_release(struct walks *walks)
{
    free(walks->walks);
    free(walks->offsets);
}
