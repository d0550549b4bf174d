#include <stdlib.h>
#include <string.h>

#include "base/simd.h"
#include "common/loops.h"
#include "gram/gram.h"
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

struct real_plans {
    struct fft_plan *forward, *backward;
};

static size_t real_bytes(const struct real_fft *fft)
{
    return fft->is_double ? sizeof(double) : sizeof(float);
}

/* A thread takes a field at a time, so the group changes no bit. */
static struct error *open_real(struct real_fft *fft, const struct kernel_site *site)
{
    struct real_plans *plans = fft->own = calloc(1, sizeof *plans);
    if (!plans)
        return error_out_of_memory();
    size_t pixels = shape_volume(fft->shape), aligned = ARENA_ALIGNMENT / real_bytes(fft);
    fft->group = size_max((size_t)site->pool->computing,
                          size_min(fft->group, cpu_backend.batch_points / pixels));
    fft->group = size_max(fft->group, 1);
    fft->field_stride = size_round_up(pixels, aligned);
    fft->spectrum_stride = size_round_up(shape_volume(shape_of_half_spectrum(fft->shape)), aligned);
    plans->forward =
        (fft->is_double ? fft_plan_real : fft_plan_real_float)(fft->shape, FFT_FORWARD);
    plans->backward =
        (fft->is_double ? fft_plan_real : fft_plan_real_float)(fft->shape, FFT_BACKWARD);
    return plans->forward && plans->backward ? NULL : error_out_of_memory();
}

static void close_real(struct real_fft *fft)
{
    struct real_plans *plans = fft->own;
    if (!plans)
        return;
    fft_destroy(plans->forward);
    fft_destroy(plans->backward);
    free(plans);
}

struct real_call {
    const struct real_fft *fft;
    enum fft_direction direction;
    char *fields, *spectra;
};

static struct error *transform_field(void *context, size_t index, int thread)
{
    (void)thread;
    const struct real_call *call = context;
    const struct real_plans *plans = call->fft->own;
    char *field = call->fields + index * call->fft->field_stride * real_bytes(call->fft);
    char *spectrum = call->spectra + index * call->fft->spectrum_stride * 2 * real_bytes(call->fft);
    if (call->direction == FFT_FORWARD)
        fft_run(plans->forward, field, spectrum);
    else
        fft_run(plans->backward, spectrum, field);
    return NULL;
}

static struct error *transform_real(struct queue queue, const struct real_fft *fft,
                                    enum fft_direction direction, void *fields, void *spectra,
                                    size_t count)
{
    return thread_pool_run(queue.site->pool, transform_field,
                           &(struct real_call){fft, direction, fields, spectra}, count);
}

static void put(struct queue queue, void *memory, const void *from, size_t bytes)
{
    (void)queue;
    memcpy(memory, from, bytes);
}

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
    .open_real = open_real,
    .close_real = close_real,
    .transform_real = transform_real,
    .add_gram = cpu_add_gram,
    .clear = clear,
    .put = put,
    .fetch = fetch,
    .check = check,
    .peaks = &peaks_cpu,
    .batch_points = 1 << 16,
};
