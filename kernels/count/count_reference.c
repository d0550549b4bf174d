#include <stdlib.h>
#include <string.h>

#include "count/count.h"

static bool is_related(struct relation relation, int dy, int dx)
{
    return relation.distance ? int_max(abs(dy), abs(dx)) == relation.distance
                             : dy == relation.offset.dy && dx == relation.offset.dx;
}

/* Looks at every pixel in the square that the relation reaches. */
static void count_partners(const struct count_problem *problem, struct relation relation,
                           const uint16_t *plane, struct point at, uint64_t *count, uint64_t *pairs)
{
    int reach =
        int_max(relation.distance, int_max(abs(relation.offset.dy), abs(relation.offset.dx)));
    int y = at.at[AXIS_Y], x = at.at[AXIS_X];
    size_t own = plane[shape_index(problem->shape, at)];
    for (int row = int_max(y - reach, 0);
         row <= int_min(y + reach, problem->shape.size[AXIS_Y] - 1); row++)
        for (int column = int_max(x - reach, 0);
             column <= int_min(x + reach, problem->shape.size[AXIS_X] - 1); column++) {
            size_t other = plane[shape_index(problem->shape, point_make(0, row, column))];
            if (other == NO_BIN || !is_related(relation, row - y, column - x))
                continue;
            pairs[own]++;
            if (problem->is_full)
                count[own * (size_t)problem->bins + other]++;
            else
                count[own] += own == other;
        }
}

void count_reference(const struct count_problem *problem, const struct kernel_call *call)
{
    size_t bins = (size_t)problem->bins, cells = count_cells(problem),
           rows = call->count * problem->relation_count;
    size_t pixels = shape_volume(problem->shape);
    uint64_t *histograms =
        memset(call->outputs[COUNT_HISTOGRAM], 0, call->count * bins * sizeof(uint64_t));
    uint64_t *counts = memset(call->outputs[COUNT_COUNT], 0, rows * cells * sizeof(uint64_t));
    uint64_t *pairs = memset(call->outputs[COUNT_PAIRS], 0, rows * bins * sizeof(uint64_t));
    for (size_t layer = 0; layer < call->count * (size_t)problem->planes; layer++) {
        const uint16_t *plane = (const uint16_t *)call->input + layer * pixels;
        size_t frame = layer / (size_t)problem->planes;
        for (size_t pixel = 0; pixel < pixels; pixel++) {
            if (plane[pixel] == NO_BIN)
                continue;
            histograms[frame * bins + plane[pixel]]++;
            for (size_t i = 0, row = frame * problem->relation_count; i < problem->relation_count;
                 i++, row++)
                count_partners(problem, problem->relations[i], plane,
                               shape_point(problem->shape, pixel), counts + row * cells,
                               pairs + row * bins);
        }
    }
    for (size_t i = 0; i < rows * cells; i++) {
        uint64_t all = pairs[i / (cells / bins)];
        ((float *)call->outputs[COUNT_PROBABILITY])[i] =
            all ? (float)((double)counts[i] / (double)all) : NAN;
    }
}
