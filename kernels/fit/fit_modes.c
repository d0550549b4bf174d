#include "fit/fit_modes.h"

#include <stdlib.h>

#include "common/orthonormal.h"

/* A mode's prior variance falls as this power of its wave number. */
#define ROUGHNESS_POWER 6

/* In radians for the whole length. A tilt has no waves, but noise must be able to hold it down. */
static double mode_waves(int mode)
{
    return mode < 2 ? mode * 2.5 : (mode - 0.5) * M_PI;
}

static double mode_at(int mode, double place)
{
    double waves = mode_waves(mode);
    if (mode < 2)
        return mode ? 1 - 2 * place : 1;
    return cos(waves * place) - sin(waves * place) + exp(-waves * place) +
           (mode % 2 ? -1 : 1) * exp(-waves * (1 - place));
}

static void fill_basis(size_t count, float *by_node)
{
    float *by_mode = by_node + count * count;
    for (size_t mode = 0; mode < count; mode++) {
        for (size_t node = 0; node < count; node++)
            by_mode[mode * count + node] =
                (float)mode_at((int)mode, ((double)node + 0.5) / (double)count);
        orthonormalise_row(by_mode, count, mode);
        for (size_t node = 0; node < count; node++)
            by_node[node * count + mode] = by_mode[mode * count + node];
    }
}

static struct mode_traits traits_of(const struct fit_problem *problem, struct point mode)
{
    double squares = 0, mass = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double waves = mode_waves(mode.at[axis]);
        squares += pow(waves * problem->block.size[axis] / problem->whole.shape.size[axis], 2);
        mass *= (2 + cos(waves / problem->grid.nodes.size[axis])) / 3;
    }
    return (struct mode_traits){(float)pow(squares, ROUGHNESS_POWER / 2.0), (float)mass};
}

static void rank_modes(struct mode_tables *tables, int count)
{
    struct mode_traits *traits = tables->traits;
    float least = INFINITY;
    for (int i = 1; i < count; i++)
        least = fminf(least, traits[i].roughness / traits[i].mass);
    int rank = 0;
    for (int octave = 0; octave < MODE_GROUPS; octave++) {
        double logs = 0;
        for (int i = 1; i < count; i++) {
            float own = traits[i].roughness / traits[i].mass;
            if (int_min(ilogbf(own / least), MODE_GROUPS - 1) != octave)
                continue;
            traits[rank++].ranked = i;
            logs += logf(own);
        }
        int members = rank - tables->group_starts[tables->group_count];
        if (!members)
            continue;
        tables->group_roughness[tables->group_count++] = (float)exp(logs / members);
        tables->group_starts[tables->group_count] = rank;
    }
}

struct error *mode_tables_make(const struct fit_problem *problem, struct mode_tables *tables)
{
    if (problem->model != MODEL_NONRIGID)
        return NULL;
    struct shape nodes = problem->grid.nodes;
    tables->bases = calloc(mode_basis_start(nodes, AXIS_COUNT), sizeof *tables->bases);
    tables->traits = calloc(shape_volume(nodes), sizeof *tables->traits);
    if (!tables->bases || !tables->traits)
        return error_out_of_memory();
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        fill_basis((size_t)nodes.size[axis], tables->bases + mode_basis_start(nodes, axis));
    for (size_t i = 0; i < shape_volume(nodes); i++)
        tables->traits[i] = traits_of(problem, shape_point(nodes, i));
    rank_modes(tables, (int)shape_volume(nodes));
    return NULL;
}

void mode_tables_release(struct mode_tables *tables)
{
    free(tables->bases);
    free(tables->traits);
}
