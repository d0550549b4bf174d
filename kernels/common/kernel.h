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
    STAGE_CONDITION,
    STAGE_SCORE,
    STAGE_PHASE,
    STAGE_PEAKS,
    STAGE_CLEAN,
    STAGE_COARSE,
    STAGE_REFINE,
    STAGE_SUBSHIFT,
    STAGE_MOVE,
    STAGE_BACKGROUND,
    STAGE_DEFORM,
    STAGE_CORRELATE,
    STAGE_FIELD,
    STAGE_SUBSETS,
    STAGE_QUANTISE,
    STAGE_COUNT_PAIRS,
    STAGE_TEXTURE,
    STAGE_DECODE,
    STAGE_COUNT
};

enum { KERNEL_MAX_OUTPUTS = 8, KERNEL_MAX_EXTRAS = 4, KERNEL_MAX_NUMBERS = 4 };

/* Where a stage is going to run. */
struct kernel_site {
    struct arena *arena;
    size_t capacity;          /* the most frames in one call */
    size_t stream_count;      /* calls on different streams may overlap */
    void *const *streams;     /* cudaStream_t on a GPU */
    struct thread_pool *pool; /* the CPU's threads; those that are computing need scratch */
    size_t spare_bytes; /* what it may take, for each stream, of scratch that only adds speed */
};

/* Pointers are the device's. A frame's result depends on no other frame of the call. */
struct kernel_call {
    size_t stream;
    size_t count;
    const void *input;
    void *outputs[KERNEL_MAX_OUTPUTS];
    const void *extras[KERNEL_MAX_EXTRAS]; /* further inputs */
    double numbers[KERNEL_MAX_NUMBERS];    /* what changes from call to call */

    /* Where that is more than numbers: a struct that the stage's header gives. It is in host
     * memory, and lasts only until `run` returns. */
    const void *arguments;
    size_t argument_bytes;
};

struct kernel {
    size_t state_bytes;

    /* Makes plans and reserves buffers in `state`, which starts zeroed. The stage's header gives
     * the type of `problem`; it and `site` outlive the state. */
    struct error *(*open)(void *state, const void *problem, const struct kernel_site *site);

    /* Enqueues the call on its stream, or on the CPU does it. Allocates nothing. */
    struct error *(*run)(void *state, const struct kernel_call *call);

    /* Optional. Also called after an open that failed. */
    void (*close)(void *state);
};

struct open_stage {
    const struct kernel *kernel;
    void *state;
};

static inline struct error *stage_run(struct open_stage stage, struct kernel_call call)
{
    return stage.kernel->run(stage.state, &call);
}

extern const struct kernel *const cpu_kernels[STAGE_COUNT];
extern const struct kernel *const cuda_kernels[STAGE_COUNT];

END_C_DECLARATIONS

#endif
