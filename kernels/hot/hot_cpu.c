#include "base/simd.h"
#include "common/patch.h"
#include "hot/hot.h"

enum { TASK_ROWS = 64, RUN = 1024 };

static size_t tasks_of_pair(const struct hot_arguments *own)
{
    return size_divide_up((size_t)own->source.levels.frame.shape.size[AXIS_Y], TASK_ROWS);
}

/* A neighbour that takes no part rules nothing out. */
SHARED_INLINE bool stands_out(const float *pixel)
{
    return !isnan(*pixel) & !(*pixel - pixel[-1] <= LEAST_HOT_EXCESS) &
           !(*pixel - pixel[1] <= LEAST_HOT_EXCESS);
}

SIMD_CLONES static void search_run(const struct hot_arguments *own, size_t pair, struct point start,
                                   int length)
{
    float bordered[RUN + 2];
    const float *run = bordered + 1;
    pair_load_row(&own->source, 0, pair, point_add(start, point_make(0, 0, -1)), length + 2,
                  bordered);
    int any = 0;
#pragma omp simd reduction(| : any)
    for (int x = 0; x < length; x++)
        any |= stands_out(run + x);
    for (int x = 0; any && x < length; x++)
        if (stands_out(run + x))
            mark_if_hot(own, pair, shape_index(own->source.levels.frame.shape, start) + (size_t)x);
}

static struct error *search_rows(void *context, size_t task, int thread)
{
    (void)thread;
    const struct hot_arguments *own = context;
    const int *size = own->source.levels.frame.shape.size;
    int first = (int)(task % tasks_of_pair(own)) * TASK_ROWS;
    for (int y = first; y < int_min(first + TASK_ROWS, size[AXIS_Y]); y++)
        for (int x = 0; x < size[AXIS_X]; x += RUN)
            search_run(own, task / tasks_of_pair(own), point_make(0, y, x),
                       int_min(RUN, size[AXIS_X] - x));
    return NULL;
}

static struct error *run_hot(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    struct hot_arguments own = *(const struct hot_arguments *)arguments;
    memset(own.marks, 0,
           own.pair_count * hot_words(own.source.levels.frame.shape) * sizeof *own.marks);
    memset(own.found, 0, own.pair_count * sizeof *own.found);
    return thread_pool_run(((const struct site_state *)opaque)->site->pool, search_rows, &own,
                           own.pair_count * tasks_of_pair(&own));
}

const struct kernel hot_cpu = {sizeof(struct site_state), open_site, run_hot};
