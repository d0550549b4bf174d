/* What a stage that is written once for all devices is made of: loops, and transforms of lines.
 * Each is enqueued on a GPU, and done on the CPU. */
#ifndef SLABCORR_KERNELS_BACKEND_H
#define SLABCORR_KERNELS_BACKEND_H

#include "common/fft.h"
#include "common/kernel.h"

BEGIN_C_DECLARATIONS

/* One stream of a site. */
struct queue {
    const struct backend *run;
    const struct kernel_site *site;
    size_t stream;
};

static inline struct queue queue_of(const struct kernel_site *site, size_t stream)
{
    struct queue queue = {site->backend, site, stream};
    return queue;
}

#define LOOP(name, function, call) call;
#include "loops.def"
struct line_plan;
struct line_pass;
struct best_pass;
struct gram_call;

/* Between real fields of any shape and their half spectra, a group at a time. One transform must
 * be over before the next starts, on whichever stream. */
struct real_fft {
    struct shape shape;
    bool is_double;
    size_t group; /* the most that is wanted, from the problem alone; the back end may lower it */

    /* The back end's. The strides are in real and in complex numbers. */
    size_t field_stride, spectrum_stride;
    void *own;
};

struct backend {
    /* These run for each index below the count, side by side. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared */
#define LOOP(name, function, call) void (*name)(struct queue, const call *, size_t count);
#include "loops.def"

    /* The shortest line of at least so many points that it transforms well. */
    int (*line_length)(int needed);
    struct error *(*open_lines)(struct line_plan *plan, const struct kernel_site *site);
    void (*close_lines)(struct line_plan *plan);
    void (*transform_lines)(struct queue, const struct line_plan *, const struct line_pass *);
    void (*keep_best)(struct queue, const struct line_plan *, const struct best_pass *);

    /* Both arrays have room for a group. Going back overwrites the spectra. */
    struct error *(*open_real)(struct real_fft *fft, const struct kernel_site *site);
    void (*close_real)(struct real_fft *fft); /* also one that is still zeroed */
    struct error *(*transform_real)(struct queue, const struct real_fft *, enum fft_direction,
                                    void *fields, void *spectra, size_t count);

    void (*add_gram)(struct queue, const struct gram_call *);

    /* Optional: load_all_columns, their transforms and add_powers in one, for whole parts. */
    void (*add_part_powers)(struct queue, const struct every_call *);

    void (*clear)(struct queue, void *memory, size_t bytes);

    /* From the device's memory or the host's. The latter may change once this returns. */
    void (*put)(struct queue, void *memory, const void *from, size_t bytes);

    /* Waits for the queue, and copies to the host. */
    struct error *(*fetch)(struct queue, void *host, const void *memory, size_t bytes);

    /* Whether all that this thread has enqueued was taken. */
    struct error *(*check)(const char *action);

    const struct kernel *peaks;
    size_t batch_points; /* that keep the device busy; more leave the CPU's cache */
};

END_C_DECLARATIONS

#endif
