#include "base/option.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

bool is_not_keyword(const char *text)
{
    return !is_word(text, "none") && !is_word(text, "auto");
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
