/* Errors are values that travel up to main; NULL means success. */
#ifndef SLABCORR_BASE_ERROR_H
#define SLABCORR_BASE_ERROR_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,  /* the run went wrong: I/O, a device */
    STATUS_REFUSED = 2, /* the request was wrong: usage, config, input */
    STATUS_SIGNAL_BASE = 128,
};

struct error {
    int status;
    char *message;
    bool is_shortage; /* of memory or descriptors, which says nothing about the data */
};

struct error *error_new(int status, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;
#define error_refused(...) error_new(STATUS_REFUSED, __VA_ARGS__)
#define error_failed(...) error_new(STATUS_FAILED, __VA_ARGS__)

/* A failure whose message ends on the text of the current errno. */
struct error *error_from_errno(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
struct error *error_out_of_memory(void) NEVER_NULL;

/* Puts "CONTEXT: " before the message. These five pass NULL through. */
struct error *error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
struct error *error_as_refusal(struct error *error);
struct error *error_as_failure(struct error *error);
struct error *error_as_shortage(struct error *error);
void error_free(struct error *error);

/* Keeps the first of two errors and frees the other. */
struct error *error_first(struct error *first, struct error *second);

END_C_DECLARATIONS

#endif
