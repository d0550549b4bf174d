#include <stdlib.h>

#include "peaks/peaks_math.h"

struct candidate {
    float score;
    size_t index;
};

static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static bool is_beaten(const struct peaks_problem *problem, const float *map, size_t own)
{
    struct point corner = shape_point(problem->map, own);
    struct shape around;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int reach = int_min(problem->distance, problem->map.size[axis] - 1);
        corner.at[axis] -= reach;
        around.size[axis] = 2 * reach + 1;
    }
    for (size_t i = 0; i < shape_volume(around); i++) {
        struct point point = point_add(corner, shape_point(around, i));
        if (!shape_contains(problem->map, point))
            continue;
        size_t other = shape_index(problem->map, point);
        if (map[other] > map[own] || (map[other] == map[own] && other < own))
            return true;
    }
    return false;
}

struct error *peaks_reference(const struct peaks_problem *problem,
                              const struct peaks_arguments *call)
{
    size_t size = shape_volume(problem->map);
    struct candidate *peaks = calloc(size, sizeof *peaks);
    if (!peaks)
        return error_out_of_memory();
    for (size_t frame = 0; frame < call->frame_count; frame++) {
        const float *map = call->maps + frame * size;
        size_t count = 0;
        for (size_t i = 0; i < size; i++)
            if (map[i] >= problem->threshold && !(call->barred && call->barred[frame * size + i]) &&
                !is_beaten(problem, map, i))
                peaks[count++] = (struct candidate){map[i], i};
        qsort(peaks, count, sizeof *peaks, best_first);
        count = size_min(count, problem->wanted);
        call->counts[frame] = count;
        for (size_t rank = 0; rank < problem->wanted; rank++)
            write_peak(problem, call, frame, rank,
                       rank < count ? rank_key(peaks[rank].score, peaks[rank].index) : 0);
    }
    free(peaks);
    return NULL;
}
