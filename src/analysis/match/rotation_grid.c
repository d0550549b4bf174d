/* A rotation is a direction for the z axis, and a turn psi about that. If the nearest direction of
 * the grid is within a, and the nearest psi within b, the rotation is within c, where
 * cos(c/2) = cos(a/2) cos(b/2). The directions are the pole and rings around it. A symmetry moves
 * only the direction, so the grid needs those that are nearer to z than to any image of z, in one
 * sector about it. */
#include "analysis/match/rotations.h"

enum { MOST_NEIGHBOURS = 8, BOUNDARY_SAMPLES = 32, MORE_TURNS = 8 };

/* The directions that are nearer to an axis than to its images, of which these bound it. */
struct cell {
    int count;
    struct {
        double tilt, rot;
    } neighbours[MOST_NEIGHBOURS];
    int order;
    double widest; /* the greatest tilt in the cell */
    double lean;   /* of its axis from z towards x, where another axis has a rounder cell */
};

struct grid {
    int turns, bands;
    double reach;      /* of a direction */
    bool is_staggered; /* its rings start half a step from rot 0 */
};

/* Each neighbour is repeated about z. */
static void add_neighbours(struct cell *cell, double tilt, double rot)
{
    for (int i = 0; i < cell->order; i++, cell->count++) {
        cell->neighbours[cell->count].tilt = tilt;
        cell->neighbours[cell->count].rot = rot + 2 * M_PI * i / cell->order;
    }
}

/* RELION's axes: Dn has a twofold along x, T one towards +y, O fourfolds along x and y, and I
 * twofolds along those with a fivefold towards +x. */
static struct cell cell_of(struct symmetry symmetry)
{
    const double golden = (1 + sqrt(5)) / 2;
    struct cell cell = {.order = symmetry.order, .widest = M_PI};
    if (symmetry.family == 'D') {
        cell.widest = M_PI / 2;
    } else if (symmetry.family == 'T') {
        add_neighbours(&cell, acos(-1.0 / 3), M_PI / 2);
        cell.widest = acos(1.0 / 3);
    } else if (symmetry.family == 'O') {
        add_neighbours(&cell, M_PI / 2, 0);
        cell.widest = atan(M_SQRT2);
    } else if (symmetry.family == 'I') {
        cell.lean = atan(1 / golden);
        cell.order = 5;
        add_neighbours(&cell, 2 * cell.lean, M_PI);
        cell.widest = atan(2 / (golden * golden));
    }
    return cell;
}

/* Whether the cell reaches a tilt anywhere between two rots. The slack covers a corner between the
 * samples. */
static bool cell_reaches(const struct cell *cell, double tilt, double first, double width)
{
    for (int sample = 0; sample <= BOUNDARY_SAMPLES; sample++) {
        double rot = first + width * sample / BOUNDARY_SAMPLES, boundary = M_PI;
        for (int i = 0; i < cell->count; i++)
            boundary = fmin(boundary, atan2(tan(cell->neighbours[i].tilt / 2),
                                            cos(rot - cell->neighbours[i].rot)));
        if (boundary + width / BOUNDARY_SAMPLES >= tilt)
            return true;
    }
    return false;
}

/* How far in rot a direction at one tilt reaches along the circle at another. */
static double half_width(double reach, double own, double other)
{
    double cosine = (cos(reach) - cos(own) * cos(other)) / fmax(sin(own) * sin(other), 1e-30);
    return acos(fmin(fmax(cosine, -1), 1));
}

/* From the cell's axes to RELION's. */
static void lean_over(double lean, float *angles)
{
    struct matrix leaning = plane_rotation(lean * 180 / M_PI, AXIS_Z, AXIS_X),
                  own = euler_rotation(angles);
    struct matrix whole = matrix_multiply(&leaning, &own);
    angles[ANGLE_ROT] =
        (float)(atan2(whole.at[AXIS_Y][AXIS_Z], whole.at[AXIS_X][AXIS_Z]) * 180 / M_PI);
    angles[ANGLE_TILT] = (float)(acos(whole.at[AXIS_Z][AXIS_Z]) * 180 / M_PI);
    angles[ANGLE_PSI] =
        (float)(atan2(whole.at[AXIS_Z][AXIS_Y], -whole.at[AXIS_Z][AXIS_X]) * 180 / M_PI);
}

/* At the pole the symmetry turns psi, which so needs only a sector. */
static size_t add_direction(const struct cell *cell, struct grid grid, double rot, double tilt,
                            size_t count, float (*angles)[ANGLE_COUNT])
{
    int sectors = tilt == 0 ? cell->order : 1, turns = int_divide_up(grid.turns, sectors);
    for (int i = 0; angles && i < turns; i++) {
        float *own = angles[count + (size_t)i];
        own[ANGLE_ROT] = (float)(rot * 180 / M_PI);
        own[ANGLE_TILT] = (float)(tilt * 180 / M_PI);
        own[ANGLE_PSI] = (float)(360.0 * i / turns / sectors);
        if (cell->lean > 0)
            lean_over(cell->lean, own);
    }
    return count + (size_t)turns;
}

/* SIZE_MAX if the bands are too wide. */
static size_t lay_grid(const struct cell *cell, struct grid grid, float (*angles)[ANGLE_COUNT])
{
    size_t count = add_direction(cell, grid, 0, 0, 0, angles);
    if (grid.bands == 0)
        return grid.reach >= cell->widest ? count : SIZE_MAX;
    double height = (cell->widest - grid.reach) / grid.bands, sector = 2 * M_PI / cell->order;
    if (height <= 0 || height > 1.9 * grid.reach)
        return SIZE_MAX;
    for (int band = 0; band < grid.bands; band++) {
        double top = grid.reach + band * height, tilt = top + height / 2;
        double half =
            fmin(half_width(grid.reach, tilt, top), half_width(grid.reach, tilt, top + height));
        int directions = (int)ceil(sector / (2 * half));
        double width = sector / directions;
        for (int i = 0; i < directions; i++) {
            double rot = (i + 0.5 * grid.is_staggered) * width;
            if (cell_reaches(cell, top, rot - width / 2, width))
                count = add_direction(cell, grid, rot, tilt, count, angles);
        }
    }
    return count;
}

size_t rotation_grid(double step, struct symmetry symmetry, float (*angles)[ANGLE_COUNT])
{
    struct cell cell = cell_of(symmetry);
    /* Less what rounding the angles to floats may add. */
    double most = (fmin(step, 180) - 1e-4) * M_PI / 180;
    /* Cubes are best, but for how the numbers divide. */
    int cubic_turns = (int)(M_PI * sqrt(3) / most);
    struct grid best = {0};
    size_t fewest = SIZE_MAX;
    for (int turns = cubic_turns - 2; turns <= cubic_turns + MORE_TURNS; turns++) {
        if (turns * most <= M_PI)
            continue;
        double reach = 2 * acos(cos(most / 2) / cos(M_PI / turns / 2));
        int square_bands = (int)((cell.widest - reach) / (M_SQRT2 * reach));
        for (int choice = 0; choice < 8; choice++) {
            struct grid grid = {turns, int_max(square_bands - 1 + choice / 2, 0), reach,
                                choice % 2};
            size_t count = lay_grid(&cell, grid, NULL);
            best = count < fewest ? grid : best;
            fewest = size_min(count, fewest);
        }
    }
    return lay_grid(&cell, best, angles);
}
