#include "base/option.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "base/text.h"

bool is_word(const char *text, const char *word)
{
    return strcasecmp(text, word) == 0;
}

const char *after_word(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool is_not_keyword(const char *text)
{
    return !is_word(text, "none") && !is_word(text, "auto");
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

/* The finite decimal number that `text` starts with. `rest` is `text` if there is none. */
static struct error *read_leading_number(const char *text, double *number, const char **rest)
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

struct error *parse_switch(const struct option_spec *option, const char *text, void *destination)
{
    (void)option;
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (is_word(text, words[i])) {
            *(bool *)destination = i % 2;
            return NULL;
        }
    }
    return error_refused("'%s' is neither true nor false", text);
}

struct error *parse_count(const struct option_spec *option, const char *text, void *destination)
{
    const char *cursor = text + (text[0] == '+');
    size_t count = 0;
    if (!read_count(&cursor, &count) || *cursor || count < option->least || count > option->most)
        return error_refused("'%s' is not a whole number from %zu to %zu", text, option->least,
                             option->most);
    *(size_t *)destination = count;
    return NULL;
}

struct error *parse_auto_count(const struct option_spec *option, const char *text,
                               void *destination)
{
    *(size_t *)destination = 0;
    return is_word(text, "auto") ? NULL : parse_count(option, text, destination);
}

struct error *parse_bytes(const struct option_spec *option, const char *text, void *destination)
{
    (void)option;
    *(size_t *)destination = 0;
    if (is_word(text, "auto"))
        return NULL;
    static const char prefixes[] = "KMGT";
    const char *unit = NULL;
    double bytes = 0;
    struct error *error = read_leading_number(text, &bytes, &unit);
    if (error)
        return error;
    bool has_number = unit > text;
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix)
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
    unit += prefix != NULL;
    bool has_unit = !*unit || is_word(unit, "B") || (prefix && is_word(unit, "iB"));
    if (!has_number || !has_unit || bytes < 1 || bytes >= 0x1p63)
        return error_refused("'%s' is not a size such as 512M or 1.5G", text);
    *(size_t *)destination = (size_t)bytes;
    return NULL;
}

struct error *parse_text(const struct option_spec *option, const char *text, void *destination)
{
    bool unset = option->initial && !is_not_keyword(option->initial) && !is_not_keyword(text);
    *(const char **)destination = unset ? NULL : text;
    return NULL;
}

struct error *parse_choice(const struct option_spec *option, const char *text, void *destination)
{
    const char *choice = option->value_name;
    for (int index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(text, choice, length) == 0) {
            *(int *)destination = index;
            return NULL;
        }
        choice += length + (choice[length] == '|');
    }
    return error_refused("'%s' is not one of %s", text, option->value_name);
}

struct error *parse_positive(const struct option_spec *option, const char *text, void *destination)
{
    (void)option;
    struct error *error = read_number(text, destination);
    return error || *(double *)destination > 0 ? error
                                               : error_refused("'%s' must be above 0", text);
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
