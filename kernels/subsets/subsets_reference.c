#include "common/pair_reference.h"
#include "subsets/subsets_math.h"

static double first_at(const struct subsets_arguments *own, const float *first, struct point at,
                       int axis, int step)
{
    at.at[axis] += step;
    return first[shape_index(own->region.shape, point_subtract(at, own->region.corner))];
}

static void add_pixel(const struct subsets_arguments *own, const float *first, size_t pair,
                      struct point node, struct point within, const struct subset *subset,
                      double *sums)
{
    int first_axis = AXIS_COUNT - own->source.levels.frame.axis_count;
    struct point at = point_add(window_corner(&own->start.grid, node), within);
    float offsets[AXIS_COUNT], displacement[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        offsets[axis] = (float)at.at[axis] - window_centre(&own->start.grid, axis, node.at[axis]);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        displacement[axis] = subset_displacement(subset, axis, offsets);
    double terms[MAX_TERMS] = {1, first_at(own, first, at, AXIS_X, 0) - subset->means[0],
                               pair_sample_reference(&own->source, 1, pair, at, displacement, 1) -
                                   subset->means[1]};
    int count = TERM_SLOPES;
    for (int axis = first_axis; axis < AXIS_COUNT; axis++) {
        double near = first_at(own, first, at, axis, 1) - first_at(own, first, at, axis, -1);
        double far = first_at(own, first, at, axis, 2) - first_at(own, first, at, axis, -2);
        double slope = terms[count++] = (8 * near - far) / 12;
        for (int along = first_axis; along < AXIS_COUNT; along++)
            terms[count++] = slope * offsets[along];
    }
    for (int i = 0; i < count; i++)
        if (isnan(terms[i]))
            return;
    for (int later = 0; later < count; later++)
        for (int earlier = 0; earlier <= later; earlier++)
            sums[PRODUCT_INDEX(later, earlier)] += terms[later] * terms[earlier];
}

static struct subset fit(const struct subsets_arguments *own, const float *first, size_t pair,
                         struct point node)
{
    int axes = own->source.levels.frame.axis_count;
    struct shape window = own->start.grid.window;
    struct subset subset;
    subset_start(own, axes, first, pair, node, &subset);
    for (int round = 0; !subset.is_over; round++) {
        double sums[MAX_PRODUCTS] = {0};
        for (size_t i = 0; i < shape_volume(window); i++)
            add_pixel(own, first, pair, node, shape_point(window, i), &subset, sums);
        subset_advance(own, axes, node, sums, round, &subset);
    }
    return subset;
}

void subsets_reference(const struct subsets_arguments *own)
{
    struct shape nodes = own->start.grid.nodes;
    for (size_t pair = 0; pair < own->pair_count; pair++)
        for (size_t i = 0; i < shape_volume(own->nodes.shape); i++) {
            struct point node = point_add(own->nodes.corner, shape_point(own->nodes.shape, i));
            struct subset subset =
                fit(own, own->firsts + pair * shape_volume(own->region.shape), pair, node);
            size_t index = pair * shape_volume(nodes) + shape_index(nodes, node);
            own->vectors[index] = subset.vector;
            own->gradients[index] = subset.gradient;
        }
}
