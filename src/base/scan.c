#include "base/scan.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

bool is_word(const char *text, const char *word)
{
    return strcasecmp(text, word) == 0;
}

const char *after_word(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

bool take_separator(const char **cursor, char separator)
{
    const char *next = skip_spaces(*cursor);
    if (tolower((unsigned char)*next) != separator)
        return false;
    *cursor = skip_spaces(next + 1);
    return true;
}

bool read_count(const char **cursor, size_t *count)
{
    const char *start = *cursor;
    size_t value = 0;
    for (; isdigit((unsigned char)**cursor); ++*cursor)
        value = size_add(size_multiply(value, 10), (size_t)(**cursor - '0'));
    if (*cursor > start)
        *count = value;
    return *cursor > start;
}

struct error *read_leading_number(const char *text, double *number, const char **rest)
{
    size_t minus = typeset_dash_length(text);
    const char *start = text + minus;
    char *end = NULL;
    *number = minus ? -strtod(start, &end) : strtod(start, &end);
    /* strtod also reads hexadecimal, "inf" and "nan". */
    bool decimal = end > start && start + strspn(start, " +-.0123456789eE") >= end;
    bool two_signs = minus && strspn(start, " +-") > 0;
    *rest = decimal && !two_signs && isfinite(*number) ? end : text;
    if (*end == ',' && isdigit((unsigned char)end[1]))
        return error_refused("'%s' has a decimal comma; write a point instead", text);
    return NULL;
}

struct error *read_number(const char *text, double *number)
{
    const char *rest = NULL;
    struct error *error = read_leading_number(text, number, &rest);
    if (!error && (rest == text || *rest))
        error = error_refused("'%s' is not a number", text);
    return error;
}
