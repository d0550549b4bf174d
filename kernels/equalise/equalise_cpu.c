#include "base/simd.h"
#include "common/patch.h"
#include "equalise/equalise.h"

enum { TILE_HEIGHT = 32, TILE_WIDTH = 128, BORDERED = TILE_WIDTH + 2 * EQUALISE_REACH };

/* Summed along z and x. */
struct tile {
    float sums[LOCAL_SUMS][TILE_HEIGHT + 2 * EQUALISE_REACH][TILE_WIDTH];
};

struct equalise_state {
    const struct kernel_site *site;
    struct block tiles;
};

struct equalise_work {
    const struct equalise_state *state;
    const struct equalise_arguments *own;
    struct shape tiles; /* of an image */
};

/* Images are counted through the pairs. */
SHARED_INLINE void sum_row(const struct pair_source *source, size_t image, struct point start,
                           struct tile *tile, int y)
{
    float row[BORDERED], sums[LOCAL_SUMS][BORDERED] = {{0}};
    int depth = source->levels.frame.axis_count == 3 ? EQUALISE_REACH : 0;
    for (int z = -depth; z <= depth; z++) {
        pair_load_row(source, image % 2, image / 2,
                      point_add(start, point_make(z, 0, -EQUALISE_REACH)), BORDERED, row);
#pragma omp simd
        for (int x = 0; x < BORDERED; x++) {
            uint32_t counts = 0 - (uint32_t)!isnan(row[x]);
            float value = float_masked(row[x], counts);
            sums[0][x] += float_masked(equalise_weight(z), counts);
            sums[1][x] += equalise_weight(z) * value;
            sums[2][x] += equalise_weight(z) * value * value;
        }
    }
    for (int k = 0; k < LOCAL_SUMS; k++)
#pragma omp simd
        for (int x = 0; x < TILE_WIDTH; x++) {
            float sum = 0;
            UNROLLED
            for (int step = -EQUALISE_REACH; step <= EQUALISE_REACH; step++)
                sum += equalise_weight(step) * sums[k][x + EQUALISE_REACH + step];
            tile->sums[k][y][x] = sum;
        }
}

SHARED_INLINE void finish_row(const struct tile *tile, int y, int width, float *row)
{
    float least = EQUALISE_FLOOR;
#pragma omp simd
    for (int x = 0; x < width; x++) {
        float weight = 0, sum = 0, squares = 0;
        UNROLLED
        for (int step = -EQUALISE_REACH; step <= EQUALISE_REACH; step++) {
            weight += equalise_weight(step) * tile->sums[0][y + EQUALISE_REACH + step][x];
            sum += equalise_weight(step) * tile->sums[1][y + EQUALISE_REACH + step][x];
            squares += equalise_weight(step) * tile->sums[2][y + EQUALISE_REACH + step][x];
        }
        row[x] = equalised(row[x], weight, sum, squares, least);
    }
}

SIMD_CLONES static void equalise_tile(const struct equalise_arguments *own, size_t image,
                                      struct point corner, struct tile *tile)
{
    struct shape frame = own->source.levels.frame.shape;
    int height = int_min(TILE_HEIGHT, frame.size[AXIS_Y] - corner.at[AXIS_Y]),
        width = int_min(TILE_WIDTH, frame.size[AXIS_X] - corner.at[AXIS_X]);
    for (int y = 0; y < height + 2 * EQUALISE_REACH; y++)
        sum_row(&own->source, image, point_add(corner, point_make(0, y - EQUALISE_REACH, 0)), tile,
                y);
    for (int y = 0; y < height; y++) {
        struct point start = point_add(corner, point_make(0, y, 0));
        float *row = own->images + image * shape_volume(frame) + shape_index(frame, start);
        pair_load_row(&own->source, image % 2, image / 2, start, width, row);
        finish_row(tile, y, width, row);
    }
}

static struct error *take_tile(void *context, size_t task, int thread)
{
    const struct equalise_work *work = context;
    struct point corner = shape_point(work->tiles, task % shape_volume(work->tiles));
    corner.at[AXIS_Y] *= TILE_HEIGHT;
    corner.at[AXIS_X] *= TILE_WIDTH;
    equalise_tile(work->own, task / shape_volume(work->tiles), corner,
                  block_at(&work->state->tiles, (size_t)thread));
    return NULL;
}

static struct error *open_equalise(void *opaque, const void *problem,
                                   const struct kernel_site *site)
{
    (void)problem;
    struct equalise_state *state = opaque;
    state->site = site;
    arena_reserve(site->arena, &state->tiles, (size_t)site->pool->computing, sizeof(struct tile));
    return NULL;
}

static struct error *run_equalise(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct equalise_arguments *own = arguments;
    const int *size = own->source.levels.frame.shape.size;
    struct equalise_work work = {opaque,
                                 own,
                                 {{size[AXIS_Z], int_divide_up(size[AXIS_Y], TILE_HEIGHT),
                                   int_divide_up(size[AXIS_X], TILE_WIDTH)}}};
    return thread_pool_run(work.state->site->pool, take_tile, &work,
                           2 * own->pair_count * shape_volume(work.tiles));
}

const struct kernel equalise_cpu = {sizeof(struct equalise_state), open_equalise, run_equalise};
