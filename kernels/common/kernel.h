/* The interface of a kernel stage. Each stage has a plain reference, which defines the answer, and
 * a tuned version for each kind of device. */
#ifndef SLABCORR_KERNELS_KERNEL_H
#define SLABCORR_KERNELS_KERNEL_H

#include "base/arena.h"
#include "base/error.h"
#include "base/pixel.h"
#include "base/shape.h"
#include "base/thread_pool.h"

BEGIN_C_DECLARATIONS

enum stage {
#define STAGE(name, ...) name,
#include "stages.def"
    STAGE_COUNT
};

/* Where a stage is going to run. */
struct kernel_site {
    const struct backend *backend; /* for a stage that is written once for all devices */
    struct arena *arena;
    size_t capacity;          /* the most frames in one call */
    size_t stream_count;      /* calls on different streams may overlap */
    void *const *streams;     /* cudaStream_t on a GPU */
    struct thread_pool *pool; /* the CPU's threads; those that are computing need scratch */
    size_t spare_bytes; /* what it may take, for each stream, of scratch that only adds speed */
    size_t arena_limit; /* what the arena may come to, for a stage that can use all of that */
};

struct kernel {
    size_t state_bytes;

    /* Makes plans and reserves buffers in `state`, which starts zeroed. The stage's header gives
     * the type of `problem`; it and `site` outlive the state. */
    struct error *(*open)(void *state, const void *problem, const struct kernel_site *site);

    /* Enqueues a call on the stream, or on the CPU does it. Allocates nothing. The arguments are in
     * host memory and last only until this returns; the pointers in them are the device's. A
     * frame's result depends on no other frame of the call. */
    struct error *(*run)(void *state, size_t stream, const void *arguments);

    /* Optional. Also called after an open that failed. */
    void (*close)(void *state);
};

/* The state of a stage that needs no plans or buffers, and its `open`. */
struct site_state {
    const struct kernel_site *site;
};

static inline struct error *open_site(void *state, const void *problem,
                                      const struct kernel_site *site)
{
    (void)problem;
    ((struct site_state *)state)->site = site;
    return NULL;
}

struct open_stage {
    const struct kernel *kernel;
    void *state;
};

/* For the typed call in each stage's header. */
static inline struct error *stage_run(struct open_stage stage, size_t stream, const void *arguments)
{
    return stage.kernel->run(stage.state, stream, arguments);
}

#define STAGE(name, cpu, cuda, ...) extern const struct kernel cpu;
#include "stages.def"
#define STAGE(name, cpu, cuda, ...) extern const struct kernel cuda;
#include "stages.def"

extern const struct kernel *const cpu_kernels[STAGE_COUNT];
extern const struct kernel *const cuda_kernels[STAGE_COUNT];
extern const struct backend cpu_backend, cuda_backend;

END_C_DECLARATIONS

#endif
