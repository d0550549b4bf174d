#include "options/choices.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "io/locator.h"

/* The files that a list or a glob means are in the identity themselves, however they were named. */
static char *canonical_name(const char *text)
{
    if (name_is_list(text) || (is_glob(text) && !strchr(text, ':')))
        return strdup(strchr(text, ':') ? text : "several files");
    struct locator locator;
    struct error *error = locator_parse(text, &locator);
    char *file = error ? NULL : realpath(locator.file, NULL);
    char *name = error ? NULL
                       : text_format("%s%s%s", file ? file : locator.file, locator.path ? ":" : "",
                                     locator.path ? locator.path : "");
    free(file);
    locator_release(&locator);
    error_free(error);
    return name;
}

/* Spellings of one value, such as 0.5 and 0.50, yes and true, or two paths to a file, give one
 * text. Free it. */
static char *normal_value(const struct option_spec *spec, const char *text)
{
    bool on = false;
    double number = 0;
    if (spec->names_file && spec->names_file(text))
        return canonical_name(text);
    struct error *error =
        spec->value_name ? read_number(text, &number) : parse_switch(spec, text, &on);
    char *normal = error ? strdup(text) : NULL;
    if (!error)
        normal = strdup(spec->value_name ? format_exactly(number).text : on ? "true" : "false");
    error_free(error);
    for (char *letter = normal; letter && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return normal;
}

static struct error *write_choices(FILE *stream, const struct option_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct setting *setting = &set->settings[i];
        if (setting->spec->role != ROLE_ANALYSIS || !setting->text)
            continue;
        char *value = normal_value(setting->spec, setting->text);
        if (!value)
            return error_out_of_memory();
        bool is_default = (setting->spec->initial && strcmp(value, setting->spec->initial) == 0) ||
                          (setting->spec->was_none && strcmp(value, "none") == 0);
        if (!is_default) {
            fprintf(stream, "--%s = ", setting->spec->name);
            text_write_printable(stream, value);
            fputc('\n', stream);
        }
        free(value);
    }
    return NULL;
}

struct error *choices_text(const struct option_set *set, char **text)
{
    size_t size = 0;
    FILE *stream = open_memstream(text, &size);
    if (!stream)
        return error_out_of_memory();
    struct error *error = write_choices(stream, set);
    return fclose(stream) == 0 ? error : error_first(error, error_out_of_memory());
}
