#include "support/movie.h"

#define CELL_SIGMA 1.5
#define BACKGROUND 0.3
enum { CELL_REACH = 7, CELL_SIDE = 2 * CELL_REACH + 2 };

static void add_cell(struct movie movie, size_t frame, const double *centre, double height)
{
    int first[AXIS_COUNT], end[AXIS_COUNT];
    double profiles[AXIS_COUNT][CELL_SIDE];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        double at = centre[axis] - movie.shifts[frame][axis];
        first[axis] = int_max((int)floor(at) - CELL_REACH, 0);
        end[axis] = int_min((int)floor(at) - CELL_REACH + CELL_SIDE, movie.shape.size[axis]);
        for (int i = first[axis]; i < end[axis]; i++)
            profiles[axis][i - first[axis]] =
                exp(-(i - at) * (i - at) / (2 * CELL_SIGMA * CELL_SIGMA));
    }
    for (int z = first[AXIS_Z]; z < end[AXIS_Z]; z++)
        for (int y = first[AXIS_Y]; y < end[AXIS_Y]; y++) {
            double *row = movie_frame(movie, frame) + shape_index(movie.shape, point_make(z, y, 0));
            double factor =
                height * profiles[AXIS_Z][z - first[AXIS_Z]] * profiles[AXIS_Y][y - first[AXIS_Y]];
            for (int x = first[AXIS_X]; x < end[AXIS_X]; x++)
                row[x] += factor * profiles[AXIS_X][x - first[AXIS_X]];
        }
}

void movie_draw(struct random *random, struct movie movie)
{
    int axis_count = movie_axis_count(movie);
    double density = axis_count == 3 ? 0.01 : 0.02, cells = density, margin = 0;
    double height = (1 - BACKGROUND) / density / pow(sqrt(2 * M_PI) * CELL_SIGMA, axis_count);
    for (size_t i = 0; i < movie.count * AXIS_COUNT; i++)
        margin = fmax(margin, CELL_REACH + fabs(movie.shifts[i / AXIS_COUNT][i % AXIS_COUNT]));
    for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
        cells *= movie.shape.size[axis] + 2 * margin;
    for (size_t i = 0; i < movie.count * shape_volume(movie.shape); i++)
        movie.values[i] = BACKGROUND;
    for (int cell = 0; cell < (int)cells; cell++) {
        double centre[AXIS_COUNT] = {0};
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
            centre[axis] = random_uniform(random) * (movie.shape.size[axis] + 2 * margin) - margin;
        for (size_t frame = 0; frame < movie.count; frame++)
            add_cell(movie, frame, centre, height);
    }
}

struct movie movie_make(struct random *random, struct shape shape, size_t count, double reach)
{
    struct movie movie = {shape, count, test_memory(count, sizeof *movie.shifts),
                          test_memory(count * shape_volume(shape), sizeof(double))};
    for (size_t frame = 1; frame < count; frame++)
        for (int axis = AXIS_COUNT - movie_axis_count(movie); axis < AXIS_COUNT; axis++)
            movie.shifts[frame][axis] = reach * (2 * random_uniform(random) - 1);
    movie_draw(random, movie);
    return movie;
}

/* Poisson's distribution, or from a mean of 50 the normal one. */
static double photons(struct random *random, double mean)
{
    if (mean >= 50)
        return rint(mean + sqrt(mean) * random_normal(random));
    double rest = random_uniform(random);
    int count = 0;
    for (double chance = exp(-mean); rest > chance && chance > 0; chance *= mean / ++count)
        rest -= chance;
    return count;
}

void movie_expose(struct random *random, struct movie movie, double dose)
{
    for (size_t i = 0; i < movie.count * shape_volume(movie.shape); i++)
        movie.values[i] = photons(random, dose * movie.values[i]);
}
