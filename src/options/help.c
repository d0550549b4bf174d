#include "options/help.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_COLUMNS = 80 };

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

static void write_option(FILE *stream, const struct option_spec *spec)
{
    fputs("  ", stream);
    if (spec->letter)
        fprintf(stream, "-%c, ", spec->letter);
    fprintf(stream, "--%s%s%s", spec->name, spec->value_name ? " " : "",
            spec->value_name ? spec->value_name : "");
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
