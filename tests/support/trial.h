/* Runs a tuned kernel stage on the device under test, as the engine would. */
#ifndef SLABCORR_TESTS_TRIAL_H
#define SLABCORR_TESTS_TRIAL_H

#include "common/kernel.h"
#include "support/testing.h"

enum { TRIAL_GARBAGE = 0x7B, TRIAL_MAX_BUFFERS = 20 };

enum trial_role {
    TRIAL_INPUT,
    TRIAL_OUTPUT,
    TRIAL_SUMS,
    TRIAL_CHANGED /* both input and output */
};

struct trial_buffer {
    size_t offset; /* of its pointer in the arguments */
    size_t bytes;
    enum trial_role role;
};

struct trial {
    enum stage stage;
    const void *problem;
    size_t count;          /* of frames or pairs */
    const void *arguments; /* the stage's, with the inputs in host memory */
    size_t argument_bytes;
    const bool *set_in_second_run; /* one of the arguments, or NULL */
    size_t buffer_count;
    struct trial_buffer buffers[TRIAL_MAX_BUFFERS];
};

/* `member` is the address of a pointer in the arguments, and `bytes` are for the whole call. An
 * input may be NULL. Sums are an output that starts from zero. */
void trial_declare(struct trial *trial, const void *member, size_t bytes, enum trial_role role);
#define trial_input(trial, member, bytes)                                                          \
    trial_declare(trial, (const void *)(member), bytes, TRIAL_INPUT)
#define trial_output(trial, member, bytes)                                                         \
    trial_declare(trial, (const void *)(member), bytes, TRIAL_OUTPUT)
#define trial_sums(trial, member, bytes)                                                           \
    trial_declare(trial, (const void *)(member), bytes, TRIAL_SUMS)

/* A copy of the arguments with zeroed host memory for the outputs, for the stage's reference. */
void *trial_call(const struct trial *trial);

/* Returns such a copy, filled by the tuned stage. Outputs and scratch start out as garbage, and the
 * stage runs twice, so that a value it leaves unwritten or reads stale shows. */
void *trial_run(const struct trial *trial);

#endif
