/* Runs that a test disturbs while they are under way. Every wait is for a condition. */
#ifndef SLABCORR_TESTS_BACKGROUND_H
#define SLABCORR_TESTS_BACKGROUND_H

#include <sys/types.h>

#include "support/command.h"

/* Starts one command, which takes the shell's place and so gets the signals. */
pid_t background_start(const char *format, ...) PRINTF_LIKE(1, 2);
struct outcome background_finish(pid_t child);

/* Returns how many items the partial file holds, once that is more than `known`. */
size_t background_await_checkpoint(pid_t child, const char *partial, size_t known);

/* Starts `slabcorr ARGUMENTS`, and returns once it has its partial file. It cannot get past its
 * first batch until it is let go. */
pid_t background_hold(const char *partial, const char *arguments);
struct outcome background_let_go(pid_t child);

#endif
