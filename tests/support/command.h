/* Runs the program as a user would. SLABCORR names it; by default it is found on the PATH. */
#ifndef SLABCORR_TESTS_COMMAND_H
#define SLABCORR_TESTS_COMMAND_H

#include "support/testing.h"

/* Starts ranks on this machine, however few cores it has. MPI's libraries do not free all. */
#define MPIRUN                                                                                     \
    "env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "                               \
    "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none "                 \
    "ASAN_OPTIONS=detect_leaks=0 mpirun"

struct outcome {
    int status; /* 128 + N after signal N */
    char *out, *err;
};

/* A shell command line, in which `slabcorr` is the program under test. */
struct outcome shell(const char *format, ...) PRINTF_LIKE(1, 2);

/* `slabcorr ARGUMENTS`, with --devices for the device under test unless they name one. */
struct outcome slabcorr(const char *format, ...) PRINTF_LIKE(1, 2);

/* Adds `-o out.h5 --overwrite`; the run must succeed. */
struct outcome slabcorr_succeeds(const char *format, ...) PRINTF_LIKE(1, 2);

/* Adds `-o refused.h5`; the run must end with `status` and one line that has `cause`, and leave
 * no output. */
void slabcorr_stops(int status, const char *cause, const char *format, ...) PRINTF_LIKE(3, 4);
#define slabcorr_refuses(cause, ...) slabcorr_stops(STATUS_REFUSED, cause, __VA_ARGS__)

/* Gives the outcome back, if its status is 0. */
struct outcome succeeded(struct outcome outcome);

/* `part` is in what the run said. */
void expect_outcome_at(const char *file, int line, struct outcome outcome, int status,
                       const char *part);
#define expect_outcome(outcome, status, part)                                                      \
    expect_outcome_at(__FILE__, __LINE__, outcome, status, part)

/* No partial file, undo record or lock file is in the working folder. */
void expect_no_leftovers(void);

/* With a 0 after its last byte. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *bytes, size_t size);
void write_text_file(const char *path, const char *text);

size_t occurrences(const char *text, const char *part);

/* The number after the `occurrence`th "KEY": in JSON text, counting from 0. */
double json_number(const char *json, const char *key, int occurrence);

#endif
