#include "base/simd.h"
#include "common/lanes.h"
#include "polish/polish.h"

/* Terms are gathered until there are about so many pixels' worth. */
enum { GATHERED = 256 };

struct polish_state {
    const struct correlate_problem *problem;
    const struct kernel_site *site;
};

struct polish_work {
    const struct correlate_arguments *own;
    int axes;
};

struct gathering {
    float terms[POLISH_TERMS(AXIS_COUNT)][2 * GATHERED];
    size_t count;
    double sums[POLISH_SUMS(AXIS_COUNT)];
};

SHARED_INLINE void gather_run(const struct window_images images, enum pixel_type type, int axes,
                              const struct overlap overlap, size_t offset, int length,
                              struct gathering *gathering)
{
    const float levels[] = {polish_level(&images, &overlap, 0), polish_level(&images, &overlap, 1)};
    float *to = gathering->terms[0] + gathering->count;
#pragma GCC ivdep
    for (int x = 0; x < length; x++) {
        float terms[POLISH_TERMS(AXIS_COUNT)];
        polish_terms(&images, type, axes, &overlap, offset + (size_t)x, levels, terms);
        UNROLLED
        for (int k = 0; k < POLISH_TERMS(axes); k++)
            to[k * 2 * GATHERED + x] = terms[k];
    }
    gathering->count += (size_t)length;
}

SHARED_INLINE void add_gathered(struct gathering *gathering, int axes)
{
    size_t padded = size_round_up(gathering->count, LANE_RUN);
    for (int later = 0; later < POLISH_TERMS(axes); later++) {
        memset(gathering->terms[later] + gathering->count, 0,
               (padded - gathering->count) * sizeof(float));
        for (int earlier = 0; earlier <= later; earlier++) {
            lanes sum = {0};
            for (size_t i = 0; i < padded; i += LANE_RUN)
                lanes_add_products(&sum, gathering->terms[later] + i,
                                   gathering->terms[earlier] + i);
            gathering->sums[PRODUCT_INDEX(later, earlier)] += lanes_sum(&sum);
        }
    }
    gathering->count = 0;
}

SHARED_INLINE void gather_typed(const struct window_images *images, int axes,
                                const struct overlap *overlap, size_t offset, int length,
                                struct gathering *gathering)
{
    if (images->type == PIXEL_U8)
        gather_run(*images, PIXEL_U8, axes, *overlap, offset, length, gathering);
    else if (images->type == PIXEL_U16)
        gather_run(*images, PIXEL_U16, axes, *overlap, offset, length, gathering);
    else
        gather_run(*images, PIXEL_F32, axes, *overlap, offset, length, gathering);
}

SIMD_CLONES static void polish_window(const struct polish_work *work, size_t pair,
                                      struct point node, struct vector *vector)
{
    const struct window_images *images = images_of(work->own, pair);
    struct overlap overlap = overlap_of(work->own, work->axes, pair, node, vector);
    struct gathering gathering;
    gathering.count = 0;
    memset(gathering.sums, 0, sizeof gathering.sums);
    int width = overlap.shape.size[AXIS_X];
    for (size_t row = 0; row < shape_rows(overlap.shape); row++)
        for (int x = 0; x < width; x += GATHERED) {
            size_t offset =
                shape_index(images->region.shape, shape_row_start(overlap.shape, row)) + (size_t)x;
            if (work->axes == 3)
                gather_typed(images, 3, &overlap, offset, int_min(GATHERED, width - x), &gathering);
            else
                gather_typed(images, 2, &overlap, offset, int_min(GATHERED, width - x), &gathering);
            if (gathering.count > GATHERED - LANE_RUN / 2)
                add_gathered(&gathering, work->axes);
        }
    add_gathered(&gathering, work->axes);
    if (work->axes == 3)
        polish_vector(work->own->grid.window, 3, &overlap, gathering.sums, vector);
    else
        polish_vector(work->own->grid.window, 2, &overlap, gathering.sums, vector);
}

static struct error *polish_row(void *context, size_t task, int thread)
{
    (void)thread;
    const struct polish_work *work = context;
    struct box nodes = work->own->nodes;
    struct shape grid = work->own->grid.nodes;
    size_t pair = task / shape_rows(nodes.shape);
    struct point node =
        point_add(nodes.corner, shape_row_start(nodes.shape, task % shape_rows(nodes.shape)));
    for (int x = 0; x < nodes.shape.size[AXIS_X]; x++, node.at[AXIS_X]++) {
        struct vector *vector =
            work->own->vectors + pair * shape_volume(grid) + shape_index(grid, node);
        if (vector->status == VECTOR_BROAD)
            polish_window(work, pair, node, vector);
    }
    return NULL;
}

static struct error *open_polish(void *opaque, const void *problem, const struct kernel_site *site)
{
    *(struct polish_state *)opaque = (struct polish_state){problem, site};
    return NULL;
}

static struct error *run_polish(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct polish_state *state = opaque;
    struct polish_work work = {arguments, state->problem->axis_count};
    return thread_pool_run(state->site->pool, polish_row, &work,
                           work.own->pair_count * shape_rows(work.own->nodes.shape));
}

const struct kernel polish_cpu = {sizeof(struct polish_state), open_polish, run_polish};
