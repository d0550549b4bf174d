#include "base/option.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"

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

struct error *read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    if (*end == ',' && isdigit((unsigned char)end[1]))
        return error_refused("'%s' has a decimal comma; write a point instead", text);
    if (end == text || *end || !isfinite(*number) || strpbrk(text, "xX"))
        return error_refused("'%s' is not a number", text);
    return NULL;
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
    char *unit = NULL;
    double bytes = strtod(text, &unit);
    if (bytes > 0) {
        unit += *unit == ' ';
        const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
        if (prefix)
            bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += prefix != NULL;
        if (*unit && !is_word(unit, "B") && !(prefix && is_word(unit, "iB")))
            bytes = 0;
    }
    if (!isdigit((unsigned char)text[0]) || !(bytes >= 1 && bytes < 0x1p63))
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
