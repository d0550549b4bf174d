#include "base/warnings.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* A file's name may hold any bytes. */
static char *displayable_copy(const char *text)
{
    char *copy = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&copy, &size);
    if (!stream)
        return NULL;
    while (*text) {
        int length = (unsigned char)*text < ' ' ? 0 : displayable_length(text);
        if (length)
            fwrite(text, 1, (size_t)length, stream);
        else
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    fclose(stream);
    return copy;
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    char *raw = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    va_end(arguments);
    char *text = raw ? displayable_copy(raw) : NULL;
    free(raw);
    if (text && name_list_has(&warnings->texts, text)) {
        free(text);
        return;
    }
    struct error *error = name_list_take(&warnings->texts, text);
    warnings->lacked_memory |= error != NULL;
    error_free(error);
}

char *warnings_join(const struct warnings *warnings)
{
    return warnings->lacked_memory ? NULL : name_list_join(&warnings->texts, "\n", SIZE_MAX);
}

void warnings_add_joined(struct warnings *warnings, const char *lines)
{
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        if (length)
            warnings_add(warnings, "%.*s", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

void warnings_release(struct warnings *warnings)
{
    name_list_release(&warnings->texts);
    *warnings = (struct warnings){0};
}
