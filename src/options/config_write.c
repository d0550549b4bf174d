#include "options/config_write.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "io/locator.h"
#include "options/help.h"

static bool needs_quotes(const char *value)
{
    for (; *value; value++)
        if (!isgraph((unsigned char)*value) || strchr("\"'#;", *value))
            return true;
    return false;
}

static void write_value(FILE *stream, const char *value)
{
    if (!needs_quotes(value)) {
        fputs(value, stream);
        return;
    }
    fputc('"', stream);
    for (; *value; value++) {
        if (*value == '"')
            fputc('"', stream);
        fputc(*value, stream);
    }
    fputc('"', stream);
}

static const char *text_to_repeat(const struct setting *setting,
                                  const struct config_outcome *outcome)
{
    for (size_t i = 0; i < outcome->settled->count; i++)
        if (strcmp(outcome->settled->options[i].name, setting->spec->name) == 0)
            return outcome->settled->options[i].value.text;
    return setting->spec->role == ROLE_ONE_RUN ? setting->spec->initial : setting_text(setting);
}

static struct error *write_entry(FILE *stream, const struct option_spec *spec, const char *text,
                                 const struct config_outcome *outcome)
{
    bool is_path = text && spec->names_file && spec->names_file(text) && !is_array_name(text);
    if (is_path && outcome && spec->role == ROLE_ANALYSIS)
        text = input_log_full_name(outcome->inputs, text);
    char *absolute = is_path ? path_absolute(text) : NULL;
    if (is_path && !absolute)
        return error_out_of_memory();
    /* Values have none, but the working folder's name may. */
    if (is_path && strpbrk(absolute, "\r\n")) {
        struct error *error = error_refused(
            "%s has a line break, which a config cannot hold; rename its folder", absolute);
        free(absolute);
        return error;
    }
    fprintf(stream, "%s =%s", spec->name, text ? " " : "");
    if (text)
        write_value(stream, is_path ? absolute : text);
    fputc('\n', stream);
    free(absolute);
    return NULL;
}

static struct error *write_setting(FILE *stream, const struct setting *setting,
                                   const struct config_outcome *outcome)
{
    const struct option_spec *spec = setting->spec;
    if (!outcome) {
        fputc('\n', stream);
        help_write_wrapped(stream, "# ", spec->help);
        fprintf(stream, "# %s%s\n", spec->value_name ? spec->value_name : "true|false",
                spec->initial ? "" : " (required)");
    }
    const char *text = outcome ? text_to_repeat(setting, outcome) : setting_text(setting);
    if (!text)
        return write_entry(stream, spec, NULL, outcome);
    struct name_list values = {0};
    struct error *error = name_split(text, &values);
    for (size_t i = 0; !error && i < values.count; i++)
        error = write_entry(stream, spec, values.names[i], outcome);
    name_list_release(&values);
    return error;
}

static bool is_own_option(const struct analysis *analysis, const struct option_spec *spec)
{
    const struct option_spec *own = analysis->options;
    while (own->name && own != spec)
        own++;
    return own == spec;
}

static struct error *write_section(FILE *stream, const struct analysis *analysis,
                                   const struct option_set *set,
                                   const struct config_outcome *outcome, bool own)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < set->count; i++) {
        const struct option_spec *spec = set->settings[i].spec;
        if (spec->role != ROLE_COMMAND_LINE && is_own_option(analysis, spec) == own)
            error = write_setting(stream, &set->settings[i], outcome);
    }
    return error;
}

struct error *config_write(FILE *stream, const struct analysis *analysis,
                           const struct option_set *set, const struct config_outcome *outcome)
{
    if (!outcome)
        fputs("# Run this with: slabcorr run FILE\n"
              "# Relative paths start at this file's folder.\n\n",
              stream);
    fprintf(stream, "[slabcorr]\nanalysis = %s\n", analysis->name);
    struct error *error = write_section(stream, analysis, set, outcome, false);
    fprintf(stream, "\n[%s]\n", analysis->name);
    return error ? error : write_section(stream, analysis, set, outcome, true);
}
