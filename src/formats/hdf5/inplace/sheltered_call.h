/* A few system calls that a SIGKILL to this process, or to its group, must not cut short. */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_SHELTERED_CALL_H
#define SLABCORR_FORMATS_HDF5_INPLACE_SHELTERED_CALL_H

/* Waits for `work` to run in a process with a session of its own, or here if there can be none. It
 * shares this memory with threads that may die at any point, so it must not allocate or take a
 * lock. Returns the errno that `work` returns, or EINTR if it was killed all the same. */
int sheltered_call(int (*work)(void *context), void *context);

#endif
