#include "tiles/tiling.h"

static const int lengths[] = {64,  128,  192,  256,  320,  384,  512,  576,  640,         768,
                              960, 1024, 1152, 1280, 1536, 2048, 2560, 3072, LONGEST_LINE};

/* A GPU holds few longer lines at once, so it reads short runs across them. */
enum { LONGEST_QUICK_LINE = 2048 };

/* What a tile costs besides its points, in points. Those that are not paired go one at a time, and
 * small ones leave a GPU idle. */
enum { PAIRED_OVERHEAD = 1 << 14, LONE_OVERHEAD = 1 << 18 };

int common_line_length(int needed)
{
    size_t i = 0;
    while (i + 1 < ARRAY_LENGTH(lengths) && lengths[i] < needed)
        i++;
    return lengths[i];
}

struct shape tiling_lengths(const struct tiling *tiling, int (*line_length)(int needed))
{
    struct shape shape = tiling_span(tiling);
    for (int axis = AXIS_COUNT - tiling->axis_count; axis < AXIS_COUNT; axis++)
        shape.size[axis] = line_length(shape.size[axis]);
    return shape;
}

/* Into equal tiles, whose lines have at most `length` points. */
static bool divide_axis(struct tiling *tiling, int axis, int length)
{
    int step = length - tiling->window.size[axis] + 1;
    if (step < 1)
        return false;
    tiling->tiles.size[axis] = int_divide_up(tiling->map.size[axis], step);
    tiling->step.size[axis] = int_divide_up(tiling->map.size[axis], tiling->tiles.size[axis]);
    return true;
}

static double cost_of(const struct tiling *tiling, size_t most_points, bool paired)
{
    struct shape shape = tiling_lengths(tiling, common_line_length);
    double points = (double)shape_volume(shape);
    double cost = (double)size_round_up(shape_volume(tiling->tiles), paired ? 2 : 1) *
                  (points + (paired ? PAIRED_OVERHEAD : LONE_OVERHEAD)) * (log2(points) + 20);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        cost *= shape.size[axis] > LONGEST_QUICK_LINE ? 1.5 : 1;
    /* A large window may need more than the limit, or would leave few places within it. */
    return cost * pow(fmax(points / (double)most_points, 1), 2);
}

bool tiling_divide(struct tiling *tiling, size_t most_points, bool paired)
{
    const int count = (int)ARRAY_LENGTH(lengths);
    struct shape choices = {{tiling->axis_count == 3 ? count : 1, count, count}};
    struct tiling tried = *tiling;
    double least_cost = INFINITY;
    for (size_t i = 0; i < shape_volume(choices); i++) {
        bool fits = true;
        for (int axis = 0; fits && axis < AXIS_COUNT; axis++)
            fits = divide_axis(&tried, axis, lengths[shape_point(choices, i).at[axis]]);
        double cost = fits ? cost_of(&tried, most_points, paired) : INFINITY;
        if (cost < least_cost) {
            least_cost = cost;
            *tiling = tried;
        }
    }
    return least_cost < INFINITY;
}
