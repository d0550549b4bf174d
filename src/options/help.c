#include "options/help.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_COLUMNS = 80, DEFAULT_COLUMNS = 18 };

void help_write_wrapped(FILE *stream, const char *prefix, const char *text)
{
    size_t room = LINE_COLUMNS - strlen(prefix);
    while (*text) {
        size_t length = strcspn(text, " ");
        while (text[length] && length + 1 + strcspn(text + length + 1, " ") <= room)
            length += 1 + strcspn(text + length + 1, " ");
        fprintf(stream, "%s%.*s\n", prefix, (int)length, text);
        text += length + (text[length] == ' ');
    }
}

/* A long list of choices goes on after a bar, by which the completion and the manual join it. */
static void write_value_name(FILE *stream, size_t column, const char *name)
{
    while (*name) {
        size_t length = strcspn(name, "|");
        length += name[length] == '|';
        if (column + length > LINE_COLUMNS - DEFAULT_COLUMNS) {
            fputs("\n    ", stream);
            column = 4;
        }
        column += (size_t)fprintf(stream, "%.*s", (int)length, name);
        name += length;
    }
}

static void write_option(FILE *stream, const struct option_spec *spec)
{
    int column = spec->letter ? fprintf(stream, "  -%c, --%s", spec->letter, spec->name)
                              : fprintf(stream, "  --%s", spec->name);
    if (spec->value_name) {
        fputc(' ', stream);
        write_value_name(stream, (size_t)column + 1, spec->value_name);
    }
    if (!spec->initial)
        fputs("  (required)", stream);
    else if (spec->value_name)
        fprintf(stream, "  (default: %s)", spec->initial);
    fputc('\n', stream);
    help_write_wrapped(stream, "        ", spec->help);
}

void help_write(FILE *stream, const char *usage, const char *purpose, const struct option_set *set)
{
    fprintf(stream, "Usage: slabcorr %s %s\n\n", set->command, usage);
    help_write_wrapped(stream, "", purpose);
    const char *heading = NULL;
    for (size_t i = 0; i < set->count; i++) {
        const struct setting *setting = &set->settings[i];
        if (setting->spec->positional) {
            fprintf(stream, "\n%s\n", setting->spec->value_name);
            help_write_wrapped(stream, "  ", setting->spec->help);
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct setting *setting = &set->settings[i];
        if (setting->spec->positional)
            continue;
        if (setting->heading != heading)
            fprintf(stream, "\n%s\n", setting->heading);
        heading = setting->heading;
        write_option(stream, setting->spec);
    }
}
