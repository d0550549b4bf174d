#include "support/footage.h"

enum { WAVELENGTH = 256, CORE_RADIUS = 128, TRACING_ROUNDS = 40, DARK_LEVEL = 12, READ_NOISE = 2 };

static void motion_from(const struct footage *footage, const double start[AXIS_COUNT],
                        double moved[AXIS_COUNT])
{
    const struct motion *motion = &footage->motion;
    double offset[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        offset[axis] = start[axis] - (footage->shape.size[axis] - 1) / 2.0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        moved[axis] = motion->shift[axis];
        for (int along = 0; along < AXIS_COUNT; along++)
            moved[axis] += motion->gradient.at[axis][along] * offset[along];
    }
    double y = offset[AXIS_Y] / CORE_RADIUS, x = offset[AXIS_X] / CORE_RADIUS;
    double turn = 2 * motion->swirl / (1 + y * y + x * x);
    moved[AXIS_Y] += turn * x + motion->wave * sin(2 * M_PI * start[AXIS_X] / WAVELENGTH) +
                     copysign(motion->opening / 2, y);
    moved[AXIS_X] += -turn * y + motion->wave * sin(2 * M_PI * start[AXIS_Y] / WAVELENGTH);
}

void footage_motion(const struct footage *footage, const double place[AXIS_COUNT], double time,
                    double moved[AXIS_COUNT])
{
    motion_from(footage, place, moved);
    for (int round = 0; round < TRACING_ROUNDS; round++) {
        double start[AXIS_COUNT];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            start[axis] = place[axis] - time * moved[axis];
        motion_from(footage, start, moved);
    }
}

static double spot_sigma(const struct footage *footage)
{
    return footage->texture == SPECKLES ? 1.2 : 0.7;
}

/* From an offset in the frame to one in the unstrained spot, in sigmas. */
static struct matrix spot_map(const struct footage *footage, double time)
{
    struct matrix map;
    double strained = footage->texture == SPECKLES ? time : 0;
    for (int i = 0; i < AXIS_COUNT; i++)
        for (int j = 0; j < AXIS_COUNT; j++)
            map.at[i][j] =
                spot_sigma(footage) * ((i == j) + strained * footage->motion.gradient.at[i][j]);
    return matrix_inverse(&map);
}

static void draw_spot(struct shape shape, const struct matrix *map, double reach,
                      const double centre[AXIS_COUNT], double height, double *values)
{
    struct box box;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        box.corner.at[axis] = int_max((int)ceil(centre[axis] - reach), 0);
        int end = int_min((int)floor(centre[axis] + reach) + 1, shape.size[axis]);
        box.shape.size[axis] = int_max(end - box.corner.at[axis], 0);
    }
    for (size_t i = 0; i < shape_volume(box.shape); i++) {
        struct point at = point_add(box.corner, shape_point(box.shape, i));
        double squares = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            double distance = 0;
            for (int along = 0; along < AXIS_COUNT; along++)
                distance += map->at[axis][along] * (at.at[along] - centre[along]);
            squares += distance * distance;
        }
        values[shape_index(shape, at)] += height * exp(-squares / 2);
    }
}

/* Beyond this, no spot can come into view. */
static double margin_of(const struct footage *footage, int axis)
{
    if (footage->shape.size[axis] == 1)
        return 0;
    const struct motion *motion = &footage->motion;
    double speed = fabs(motion->shift[axis]) + motion->wave + motion->swirl;
    for (int along = 0; along < AXIS_COUNT; along++)
        speed += fabs(motion->gradient.at[axis][along]) * footage->shape.size[along] / 2;
    return 4 * spot_sigma(footage) +
           speed * (footage->is_double_shot ? 1 : (double)footage->count - 1);
}

/* The same `random` gives the same spots. */
static void draw_frame(struct random random, const struct footage *footage, double time,
                       double *values)
{
    double usual = footage->shape.size[AXIS_Z] > 1 ? 0.02 : 0.05;
    double spots = footage->density > 0 ? footage->density : usual, margins[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        margins[axis] = margin_of(footage, axis);
        spots *= footage->shape.size[axis] + 2 * margins[axis];
    }
    struct matrix map = spot_map(footage, time);
    for (size_t spot = 0; spot < (size_t)spots; spot++) {
        double centre[AXIS_COUNT], moved[AXIS_COUNT];
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            centre[axis] =
                random_uniform(&random) * (footage->shape.size[axis] - 1 + 2 * margins[axis]) -
                margins[axis];
        motion_from(footage, centre, moved);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            centre[axis] += time * moved[axis];
        double height = (footage->texture == SPECKLES ? 45 : 80) * (1 + random_uniform(&random));
        draw_spot(footage->shape, &map, 4.5 * spot_sigma(footage), centre, height, values);
    }
}

struct movie footage_draw(struct random *random, struct footage footage)
{
    size_t pixels = shape_volume(footage.shape);
    struct movie movie = {footage.shape, footage.count,
                          .values = test_memory(footage.count * pixels, sizeof(double))};
    struct random spots = {0};
    for (size_t frame = 0; frame < footage.count; frame++) {
        size_t time = footage.is_double_shot ? frame % 2 : frame;
        if (time == 0)
            spots.state = random_bits(random);
        double *values = movie_frame(movie, frame);
        draw_frame(spots, &footage, (double)time, values);
        for (size_t i = 0; i < pixels; i++)
            values[i] = fmin(
                fmax(rint(values[i] + DARK_LEVEL + READ_NOISE * random_normal(random)), 0), 255);
    }
    return movie;
}
