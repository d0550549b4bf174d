/* Where the noise is sampled, for a translation's uncertainty. Half of the tiles go by the slopes,
 * which are what noise pulls on, and half lie evenly, in case the scene has moved. */
#include <stdlib.h>

#include "analysis/align/align.h"

/* Of a tile's samples, along each axis, those that are looked at. */
enum { LOOKS = 4 };

static double slope_energy(const struct registration_problem *problem, const float *image,
                           size_t stride, struct point corner, int side)
{
    struct shape looks = {{problem->axis_count == 3 ? LOOKS : 1, LOOKS, LOOKS}};
    int reach = 2 * noise_tile_stride(problem);
    double energy = 0;
    for (size_t i = 0; i < shape_volume(looks); i++) {
        struct point at = shape_point(looks, i);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            at.at[axis] = corner.at[axis] + at.at[axis] * side / LOOKS;
        for (int axis = AXIS_COUNT - problem->axis_count; axis < AXIS_COUNT; axis++) {
            struct point next = at;
            next.at[axis] += reach;
            if (shape_contains(problem->shape, next))
                energy += pow(image[shape_index(problem->shape, next) * stride] -
                                  image[shape_index(problem->shape, at) * stride],
                              2);
        }
    }
    return energy;
}

static struct point tile_corner(struct shape tiles, size_t index, int side)
{
    struct point at = shape_point(tiles, index);
    return point_make(at.at[AXIS_Z] * side, at.at[AXIS_Y] * side, at.at[AXIS_X] * side);
}

struct error *align_pick_tiles(struct align_plan *plan, const float *image, size_t stride)
{
    struct registration_problem *problem = &plan->registration;
    int side = noise_tile_side(problem->axis_count) * noise_tile_stride(problem);
    struct shape all;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        all.size[axis] = int_divide_up(problem->shape.size[axis], side);
    size_t count = shape_volume(all), picked = 0;
    problem->tiles = plan->pass_state->tiles;
    problem->tile_count = (int)size_min(count, MAX_NOISE_TILES);
    double *energies = calloc(count, sizeof *energies), total = 0, passed = 0;
    if (!energies)
        return error_out_of_memory();
    for (size_t i = 0; image && count > MAX_NOISE_TILES && i < count; i++)
        total += energies[i] =
            slope_energy(problem, image, stride, tile_corner(all, i, side), side);
    for (size_t i = 0; i < count; i++) {
        double even = 1 / (double)count;
        double expected =
            problem->tile_count * (total > 0 ? (energies[i] / total + even) / 2 : even);
        /* One pick in each unit of the running sum, at places that keep out of step with the rows.
         */
        for (passed += expected;
             picked < (size_t)problem->tile_count &&
             (double)picked + fmod(0.5 + 0.618 * (double)picked, 0.999) < passed;)
            plan->pass_state->tiles[picked++] =
                (struct noise_tile){tile_corner(all, i, side), (float)(1 / expected)};
    }
    free(energies);
    return NULL;
}
