#include <string.h>

#include "base/simd.h"
#include "common/loops.h"
#include "search/best.h"
#include "tiles/lines_cpu.h"

/* A loop cannot fail. */
#define LOOP(name, function, call)                                                                 \
    SIMD_CLONES static struct error *function##_task(void *own, size_t index, int thread)          \
    {                                                                                              \
        (void)thread;                                                                              \
        const call copy = *(const call *)own;                                                      \
        function(&copy, index);                                                                    \
        return NULL;                                                                               \
    }                                                                                              \
    static void name(struct queue queue, const call *own, size_t count)                            \
    {                                                                                              \
        error_free(thread_pool_run(queue.site->pool, function##_task, (void *)own, count));        \
    }
#include "loops.def"

static void clear(struct queue queue, void *memory, size_t bytes)
{
    (void)queue;
    memset(memory, 0, bytes);
}

static struct error *fetch(struct queue queue, void *host, const void *memory, size_t bytes)
{
    (void)queue;
    memcpy(host, memory, bytes);
    return NULL;
}

static struct error *check(const char *action)
{
    (void)action;
    return NULL;
}

const struct backend cpu_backend = {
#define LOOP(name, ...) name,
#include "loops.def"
    .line_length = cpu_line_length,
    .open_lines = cpu_lines_open,
    .close_lines = cpu_lines_close,
    .transform_lines = cpu_lines_transform,
    .keep_best = cpu_keep_best,
    .clear = clear,
    .fetch = fetch,
    .check = check,
    .peaks = &peaks_cpu,
    .batch_points = 1 << 16,
};
