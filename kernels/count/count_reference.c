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

void count_reference(const struct count_problem *problem, const struct count_arguments *call)
{
    size_t bins = (size_t)problem->bins, cells = count_cells(problem),
           rows = call->frame_count * problem->relation_count;
    size_t pixels = shape_volume(problem->shape);
    uint64_t *histograms = memset(call->histograms, 0, call->frame_count * bins * sizeof(uint64_t));
    uint64_t *counts = memset(call->counts, 0, rows * cells * sizeof(uint64_t));
    uint64_t *pairs = memset(call->pairs, 0, rows * bins * sizeof(uint64_t));
    for (size_t layer = 0; layer < call->frame_count * (size_t)problem->planes; layer++) {
        const uint16_t *plane = call->planes + layer * pixels;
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
        call->probabilities[i] = all ? (float)((double)counts[i] / (double)all) : NAN;
    }
}
