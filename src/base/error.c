#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char out_of_memory_message[] = "out of memory";
static struct error out_of_memory = {STATUS_FAILED, out_of_memory_message, true};

PRINTF_LIKE(1, 0)
static char *format_message(const char *format, va_list arguments, const char *suffix)
{
    char *head = NULL;
    if (vasprintf(&head, format, arguments) < 0)
        return NULL;
    if (!suffix)
        return head;
    char *whole = NULL;
    if (asprintf(&whole, "%s: %s", head, suffix) < 0)
        whole = NULL;
    free(head);
    return whole;
}

static struct error *wrap_message(int status, char *message)
{
    struct error *error = message ? malloc(sizeof *error) : NULL;
    if (!error) {
        free(message);
        return &out_of_memory;
    }
    *error = (struct error){status, message};
    return error;
}

struct error *error_new(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = format_message(format, arguments, NULL);
    va_end(arguments);
    return wrap_message(status, message);
}

struct error *error_from_errno(const char *format, ...)
{
    bool is_shortage = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    char *message = format_message(format, arguments, cause);
    va_end(arguments);
    struct error *error = wrap_message(STATUS_FAILED, message);
    return is_shortage ? error_as_shortage(error) : error;
}

struct error *error_out_of_memory(void)
{
    return &out_of_memory;
}

struct error *error_add_context(struct error *error, const char *format, ...)
{
    if (!error || error == &out_of_memory)
        return error;
    va_list arguments;
    va_start(arguments, format);
    char *message = format_message(format, arguments, error->message);
    va_end(arguments);
    if (message) {
        free(error->message);
        error->message = message;
    }
    return error;
}

struct error *error_as_refusal(struct error *error)
{
    if (error && error != &out_of_memory)
        error->status = STATUS_REFUSED;
    return error;
}

struct error *error_as_failure(struct error *error)
{
    if (error && error != &out_of_memory)
        error->status = STATUS_FAILED;
    return error;
}

struct error *error_as_shortage(struct error *error)
{
    if (error && error != &out_of_memory)
        error->is_shortage = true;
    return error;
}

void error_free(struct error *error)
{
    if (!error || error == &out_of_memory)
        return;
    free(error->message);
    free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_free(second);
    return first;
}
