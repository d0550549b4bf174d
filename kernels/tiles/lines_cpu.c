#include "tiles/lines_cpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/simd.h"

/* Enough to make the pool's lock a small part of a task. */
enum { TASK_POINTS = 1 << 14, POINTS_AHEAD = 8 };

struct lines_work {
    const struct line_plan *plan;
    const struct line_pass *pass;
    size_t bundles_per_sheet, bundle_count, bundles_per_task;
};

int cpu_line_length(int needed)
{
    for (int length = int_divide_up(needed, LINE_MULTIPLE) * LINE_MULTIPLE;;
         length += LINE_MULTIPLE) {
        int odd = length >> __builtin_ctz((unsigned)length);
        if (odd == 1 || odd == 3 || odd == 5 || odd == 9 || odd == 15)
            return length;
    }
}

static size_t point_bytes(const struct line_plan *plan)
{
    return plan->is_double ? sizeof(struct complex_double) : sizeof(struct complex_float);
}

static size_t bundle_bytes(const struct line_plan *plan)
{
    return BUNDLE_LINES * (size_t)((const struct cpu_lines *)plan->own)->pitch * point_bytes(plan);
}

void *cpu_bundle(const struct line_plan *plan, int thread, int copy)
{
    return plan->block.base + (size_t)thread * plan->block.stride +
           (size_t)copy * bundle_bytes(plan);
}

struct error *cpu_lines_open(struct line_plan *plan, const struct kernel_site *site)
{
    struct cpu_lines *own = plan->own = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    /* Lines whose pitch is a power of two would all fall into the same cache sets. */
    own->pitch = plan->length | LINE_MULTIPLE;
    arena_reserve(site->arena, &plan->block, (size_t)site->pool->computing,
                  BUNDLE_COPIES * bundle_bytes(plan));
    own->forward =
        fft_plan_lines(plan->length, BUNDLE_LINES, own->pitch, plan->is_double, FFT_FORWARD);
    own->backward =
        fft_plan_lines(plan->length, BUNDLE_LINES, own->pitch, plan->is_double, FFT_BACKWARD);
    return own->forward && own->backward ? NULL : error_out_of_memory();
}

void cpu_lines_close(struct line_plan *plan)
{
    struct cpu_lines *own = plan->own;
    fft_destroy(own->forward);
    fft_destroy(own->backward);
    free(own);
}

/* Lines of an array, and the bundle that they are copied to or from. */
struct bundle_copy {
    const struct line_array *array;
    size_t start;
    int lines, points;
    char *bundle;
    size_t pitch;
};

/* `size` and `gathers` are constants. Lines that are not rows lie side by side. */
SHARED_INLINE void copy_across(struct bundle_copy copy, size_t size, bool gathers)
{
    size_t stride = copy.array->point * size;
    char *run = (char *)copy.array->base + copy.start * size;
    for (int point = 0; point < copy.points; point++, run += stride) {
        if (point + POINTS_AHEAD < copy.points)
            simd_prefetch(run, POINTS_AHEAD * stride, BUNDLE_LINES * size - size);
        char *own = copy.bundle + (size_t)point * size;
        for (size_t line = 0; line < (size_t)copy.lines; line++, own += copy.pitch * size)
            memcpy(gathers ? own : run + line * size, gathers ? run + line * size : own, size);
    }
}

static void copy_lines(struct bundle_copy copy, size_t size, bool gathers)
{
    for (size_t line = 0; copy.array->point == 1 && line < (size_t)copy.lines; line++) {
        char *own = copy.bundle + line * copy.pitch * size;
        char *row = (char *)copy.array->base + (copy.start + line * copy.array->line) * size;
        memcpy(gathers ? own : row, gathers ? row : own, (size_t)copy.points * size);
    }
    if (copy.array->point == 1)
        return;
    if (size == sizeof(struct complex_float) && gathers)
        copy_across(copy, sizeof(struct complex_float), true);
    else if (size == sizeof(struct complex_float))
        copy_across(copy, sizeof(struct complex_float), false);
    else if (gathers)
        copy_across(copy, sizeof(struct complex_double), true);
    else
        copy_across(copy, sizeof(struct complex_double), false);
}

static void gather(const struct line_plan *plan, struct bundle_copy copy)
{
    size_t size = point_bytes(plan);
    copy_lines(copy, size, true);
    for (size_t line = 0; line < BUNDLE_LINES; line++) {
        size_t filled = line < (size_t)copy.lines ? (size_t)copy.points : 0;
        memset(copy.bundle + (line * copy.pitch + filled) * size, 0,
               ((size_t)plan->length - filled) * size);
    }
}

SIMD_CLONES static void multiply_floats(struct complex_float *values,
                                        const struct complex_float *factors, int count, float sign)
{
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float re = values[i].re, im = values[i].im;
        values[i].re = re * factors[i].re + im * factors[i].im;
        values[i].im = sign * (im * factors[i].re - re * factors[i].im);
    }
}

SIMD_CLONES static void multiply_doubles(struct complex_double *values,
                                         const struct complex_double *factors, int count,
                                         double sign)
{
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double re = values[i].re, im = values[i].im;
        values[i].re = re * factors[i].re + im * factors[i].im;
        values[i].im = sign * (im * factors[i].re - re * factors[i].im);
    }
}

static void multiply(const struct line_plan *plan, void *values, const void *factors, int lines,
                     float sign)
{
    ptrdiff_t pitch = ((const struct cpu_lines *)plan->own)->pitch;
    for (ptrdiff_t at = 0; at < lines * pitch; at += pitch) {
        if (plan->is_double)
            multiply_doubles((struct complex_double *)values + at,
                             (const struct complex_double *)factors + at, plan->length, sign);
        else
            multiply_floats((struct complex_float *)values + at,
                            (const struct complex_float *)factors + at, plan->length, sign);
    }
}

/* The same lines of every field of a group. */
static void transform_bundle(const struct lines_work *work, size_t index, int thread)
{
    const struct line_plan *plan = work->plan;
    const struct line_pass *pass = work->pass;
    const struct cpu_lines *own = plan->own;
    size_t line = index % work->bundles_per_sheet * BUNDLE_LINES, pitch = (size_t)own->pitch;
    size_t sheet = index / work->bundles_per_sheet % (size_t)pass->sheets;
    size_t group = index / work->bundles_per_sheet / (size_t)pass->sheets;
    int lines = int_min(BUNDLE_LINES, pass->lines - (int)line);
    char *before = cpu_bundle(plan, thread, 0), *after = cpu_bundle(plan, thread, 1);
    char *factors = cpu_bundle(plan, thread, 2);
    bool filters = pass->mode == LINES_FILTER;
    if (filters)
        gather(plan,
               (struct bundle_copy){&pass->spectra, line_start(&pass->spectra, group, sheet, line),
                                    lines, plan->length, factors, pitch});

    for (size_t i = 0; i < pass->group; i++) {
        size_t field = group * pass->group + i;
        size_t start = line_start(&pass->from, pass->shares_from ? i : field, sheet, line);
        gather(plan, (struct bundle_copy){&pass->from, start, lines, pass->inputs, before, pitch});
        fft_run(pass->mode == LINES_BACKWARD ? own->backward : own->forward, before, after);
        if (filters) {
            multiply(plan, after, factors, lines, pass->conjugates ? -1 : 1);
            fft_run(own->backward, after, before);
        }
        copy_lines((struct bundle_copy){&pass->to, line_start(&pass->to, field, sheet, line), lines,
                                        pass->outputs, filters ? before : after, pitch},
                   point_bytes(plan), false);
    }
}

static struct error *transform_task(void *context, size_t index, int thread)
{
    const struct lines_work *work = context;
    size_t first = index * work->bundles_per_task;
    for (size_t i = first; i < size_min(first + work->bundles_per_task, work->bundle_count); i++)
        transform_bundle(work, i, thread);
    return NULL;
}

void cpu_lines_transform(struct queue queue, const struct line_plan *plan,
                         const struct line_pass *pass)
{
    struct lines_work work = {plan, pass, size_divide_up((size_t)pass->lines, BUNDLE_LINES)};
    work.bundle_count = pass->count * (size_t)pass->sheets * work.bundles_per_sheet;
    work.bundles_per_task =
        size_divide_up(TASK_POINTS, pass->group * BUNDLE_LINES * (size_t)plan->length);
    error_free(thread_pool_run(queue.site->pool, transform_task, &work,
                               size_divide_up(work.bundle_count, work.bundles_per_task)));
}
