#include "engine/run/sums.h"

#include <string.h>

#include "base/simd.h"

enum { SUMS_PER_TASK = 1 << 16 };

struct merging {
    enum reduction_rule rule;
    int64_t *total;
    const int64_t *more; /* NULL to clear */
    size_t count;
};

SIMD_CLONES static void merge(enum reduction_rule rule, int64_t *total, const int64_t *more,
                              size_t count)
{
    if (rule == REDUCE_GREATEST) {
        for (size_t i = 0; i < count; i++)
            total[i] = more[i] > total[i] ? more[i] : total[i];
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        total[i] += more[i];
}

static struct error *merge_task(void *context, size_t index, int thread)
{
    (void)thread;
    const struct merging *own = context;
    size_t first = index * SUMS_PER_TASK, count = size_min(SUMS_PER_TASK, own->count - first);
    if (own->more)
        merge(own->rule, own->total + first, own->more + first, count);
    else
        memset(own->total + first, 0, count * sizeof *own->total);
    return NULL;
}

static void merge_on(struct thread_pool *pool, struct merging merging)
{
    error_free(
        thread_pool_run(pool, merge_task, &merging, size_divide_up(merging.count, SUMS_PER_TASK)));
}

void sums_merge(const struct pass *pass, int64_t *total, const int64_t *more)
{
    const size_t *offsets = pass->offsets;
    for (size_t i = 0; i < MAX_REDUCTIONS; i++)
        merge(pass->kind->reductions[i].rule, total + offsets[i], more + offsets[i],
              offsets[i + 1] - offsets[i]);
}

void sums_merge_held(const struct pass *pass, size_t part, int64_t *total, const int64_t *held,
                     struct thread_pool *pool)
{
    for (size_t i = 0; held && i < MAX_REDUCTIONS; i++) {
        size_t first = pass_held_offset(pass, i), count = pass_held_offset(pass, i + 1) - first;
        merge_on(pool,
                 (struct merging){pass->kind->reductions[i].rule,
                                  total + pass->offsets[i] + part * count, held + first, count});
    }
}

void sums_clear(const struct pass *pass, int64_t *sums, struct thread_pool *pool)
{
    merge_on(pool, (struct merging){.total = sums, .count = pass_reduced_count(pass)});
}
