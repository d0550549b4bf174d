/* What every fuzz target includes. None writes a file, or opens one outside its working folder. */
#ifndef SLABCORR_TESTS_FUZZ_H
#define SLABCORR_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* A target returns one of these. */
enum { INPUT_TAKEN = 0, INPUT_PASSED_OVER = -1 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline _Noreturn void fuzz_fail(const char *file, int line, const char *reason)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, reason);
    abort();
}

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
#define require_success(call)                                                                      \
    do {                                                                                           \
        struct error *unexpected = (call);                                                         \
        if (unexpected)                                                                            \
            fuzz_fail(__FILE__, __LINE__, unexpected->message);                                    \
    } while (0)

/* Frees the error, which must have this status and say something. Returns whether there was one. */
static inline bool stopped_with(int status, struct error *error)
{
    if (!error)
        return false;
    if (error->status != status || !*error->message)
        fuzz_fail(__FILE__, __LINE__, error->message);
    error_free(error);
    return true;
}

struct fuzz_input {
    const uint8_t *data;
    size_t size;
};

/* Little-endian; bytes past the end are 0. */
static inline uint64_t take_number(struct fuzz_input *input, int bytes)
{
    uint64_t number = 0;
    for (int i = 0; i < bytes && input->size > 0; i++, input->size--)
        number |= (uint64_t)*input->data++ << 8 * i;
    return number;
}

/* Up to the next 0, in memory of its own, so that a read past its end shows. Free it. */
static inline char *take_text(struct fuzz_input *input)
{
    char *text = strndup(input->size ? (const char *)input->data : "", input->size);
    require(text);
    size_t taken = strlen(text) + (strlen(text) < input->size);
    input->data += taken;
    input->size -= taken;
    return text;
}

#endif
