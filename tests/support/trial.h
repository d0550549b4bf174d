/* Runs a tuned kernel stage on the device under test, as the engine would. */
#ifndef SLABCORR_TESTS_TRIAL_H
#define SLABCORR_TESTS_TRIAL_H

#include "common/kernel.h"
#include "support/testing.h"

enum { TRIAL_GARBAGE = 0x7B, TRIAL_MAX_POINTERS = 8 };

struct trial_pointer {
    size_t offset; /* in the arguments */
    size_t bytes;  /* that it points to */
};

struct trial_extra {
    const void *values;
    size_t bytes; /* for the whole call */
};

struct trial {
    enum stage stage;
    const void *problem;
    size_t count;
    const void *input;
    size_t input_bytes;                      /* for each frame */
    size_t output_bytes[KERNEL_MAX_OUTPUTS]; /* likewise; an output with no size is NULL */

    size_t sum_bytes[KERNEL_MAX_OUTPUTS]; /* for an output that all frames add to, from zero */
    struct trial_extra extras[KERNEL_MAX_EXTRAS];
    double numbers[KERNEL_MAX_NUMBERS];
    const double *second_numbers; /* for the second run, if they differ */

    const void *arguments; /* with pointers to host memory */
    size_t argument_bytes;
    size_t pointer_count;
    struct trial_pointer pointers[TRIAL_MAX_POINTERS];
};

/* `member` is the address of a pointer in the arguments. The tuned stage gets the device's copy of
 * the bytes that it points to, unless it is NULL. */
void trial_carry(struct trial *trial, const void *member, size_t bytes);

/* A call with host memory for its outputs, to give to the stage's reference. */
struct kernel_call trial_call(const struct trial *trial);

/* Returns such a call, filled by the tuned stage. Outputs and scratch start out as garbage, and the
 * stage runs twice, so that a value it leaves unwritten or reads stale shows. */
struct kernel_call trial_run(const struct trial *trial);

#endif
