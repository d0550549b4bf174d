/* A CUDA runtime with four GPUs of speeds 1:1:2:4 and unlike memory, for the real engine and
 * src/device/cuda.c to run on. Its streams do nothing until they are waited for, and then go in a
 * seeded order. It ends the process with status 70 on any use that the design forbids.
 *
 * Settings, from the environment:
 *   FAKE_CUDA_SEED          the order of the streams
 *   FAKE_CUDA_FAIL_AT       makes the call with this number fail, counting from 1
 *   FAKE_CUDA_NO_PINNING    1 refuses cudaHostRegister, as a low memlock limit does
 *   FAKE_CUDA_TAKEN         a bit for each GPU that gives no context, as in exclusive mode
 *   FAKE_CUDA_FULL          a bit for each GPU that has no memory free
 *   FAKE_CUDA_SLICES        1 gives all GPUs one bus ID, as MIG does
 *   FAKE_CUDA_MICROSECONDS  how long the slowest GPU takes to score a frame
 *   FAKE_CUDA_CONTEXT_DELAY microseconds that all contexts but the first take
 *   FAKE_CUDA_SYSFS         a folder that stands in for /sys
 *   FAKE_CUDA_LOG           a file that gains a line for each event of note
 *   CUDA_VISIBLE_DEVICES    as in the real runtime */
#ifndef SLABCORR_TESTS_FAKE_H
#define SLABCORR_TESTS_FAKE_H

#include "common/kernel.h"
#include "cuda_runtime_api.h"

enum { FAKE_VIOLATION_STATUS = 70 };

_Noreturn void fake_violation(const char *format, ...) PRINTF_LIKE(1, 2);
void fake_log(const char *format, ...) PRINTF_LIKE(1, 2);
size_t fake_setting(const char *name);

/* Starts each call that needs a context, and gives the injected failure if it is this one's turn.
 */
cudaError_t fake_enter(const char *call);

/* As fake_enter, for a call that allocates. */
cudaError_t fake_enter_allocation(const char *call);

/* The physical GPU of the calling thread. */
int fake_current_gpu(void);
bool fake_is_device_memory(const void *memory, size_t bytes);
bool fake_is_pinned(const void *memory);

/* From now on the calling thread may take over idle streams of its GPU, as a session's next job
 * does. */
void fake_adopt_streams(void);

/* Books the current GPU for `frames`, and returns when that work will be over. */
double fake_book_time(size_t frames);

struct fake_kernel_call {
    struct open_stage stage;
    size_t stream;
    const void *arguments;
    size_t argument_bytes;
};

/* Enqueues a kernel, which takes the time of `frames`. */
cudaError_t fake_launch(cudaStream_t stream, struct fake_kernel_call call, size_t frames);

#endif
