#include "options/config_apply.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "io/memory_array.h"

static bool is_general(const struct config_entry *entry)
{
    return !*entry->section || strcmp(entry->section, "slabcorr") == 0;
}

static bool names_analysis(const struct config_entry *entry)
{
    return strcmp(entry->key, "analysis") == 0;
}

struct error *config_find_analysis(const struct config *config, const struct analysis **analysis)
{
    *analysis = NULL;
    bool several = false;
    for (size_t i = 0; i < config->count; i++) {
        const struct config_entry *entry = &config->entries[i];
        bool decides = names_analysis(entry) && *entry->value;
        const struct analysis *named = analysis_named(decides ? entry->value : entry->section);
        if (decides) {
            *analysis = named;
            return named
                       ? NULL
                       : error_refused("%s, line %d: '%s' is not an analysis; see slabcorr --help",
                                       config->path, entry->line, entry->value);
        }
        several = several || (named && *analysis && named != *analysis);
        *analysis = named ? named : *analysis;
    }
    if (*analysis && !several)
        return NULL;
    return error_refused("%s does not say what to run; add a line such as 'analysis = %s'",
                         config->path, analyses[0]->name);
}

/* As for /dev/stdin and a shell's <(...), whose folder holds nothing of the user's. */
static bool is_stream(const char *path)
{
    return strcmp(path, "/dev/stdin") == 0 || starts_with(path, "/dev/fd/") ||
           starts_with(path, "/proc/self/fd/");
}

static char *resolve_path(const char *config_path, const char *value)
{
    const char *home = getenv("HOME");
    if (home && starts_with(value, "~/"))
        return path_join(home, value + 2);
    if (is_stream(config_path))
        return strdup(value);
    char *folder = path_folder(config_path);
    char *path = folder ? path_join(folder, value) : NULL;
    free(folder);
    return path;
}

static struct error *apply_entry(const struct config *config, const struct config_entry *entry,
                                 struct setting *setting)
{
    if (!*entry->value)
        return NULL;
    const struct option_spec *spec = setting->spec;
    bool is_path =
        spec->names_file && spec->names_file(entry->value) && !is_array_name(entry->value);
    return setting_add(setting,
                       is_path ? resolve_path(config->path, entry->value) : strdup(entry->value),
                       text_format("%s, line %d: %s", config->path, entry->line, spec->name));
}

/* The engine guards its inputs from being replaced, but knows nothing of the config. */
static struct error *protect_config(const struct config *config, const struct option_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct setting *setting = &set->settings[i];
        if (setting->text && setting->spec->names_file &&
            setting->spec->names_file(setting->text) && same_file(setting->text, config->path))
            return error_refused("%s: %s is the config itself; name another file", setting->origin,
                                 setting->text);
    }
    return NULL;
}

struct error *config_apply(const struct config *config, const struct analysis *analysis,
                           struct option_set *set)
{
    /* The line of each setting, and last that of `analysis`. */
    int lines[MAX_OPTIONS + 1] = {0};
    bool was_given[MAX_OPTIONS] = {0};
    for (size_t i = 0; i < set->count; i++)
        was_given[i] = set->settings[i].text != NULL;
    for (size_t i = 0; i < config->count; i++) {
        const struct config_entry *entry = &config->entries[i];
        bool applies = is_general(entry) || strcmp(entry->section, analysis->name) == 0;
        if (!applies && !analysis_named(entry->section))
            return error_refused("%s, line %d: it is in [%s], but the sections are [slabcorr] and "
                                 "[%s]",
                                 config->path, entry->line, entry->section, analysis->name);
        if (!applies)
            continue;

        struct setting *setting = option_set_find(set, entry->key);
        if (setting && setting->spec->role == ROLE_COMMAND_LINE)
            return error_refused("%s, line %d: --%s is for the command line only", config->path,
                                 entry->line, entry->key);
        if (!setting && !names_analysis(entry))
            return error_refused("%s, line %d: %s has no key '%s'; the nearest is '%s'",
                                 config->path, entry->line, analysis->name, entry->key,
                                 edit_distance(entry->key, "analysis") <= 2
                                     ? "analysis"
                                     : option_set_nearest(set, entry->key));
        int *line = &lines[setting ? setting - set->settings : MAX_OPTIONS];
        if (*line && !(setting && setting->spec->repeats))
            return error_refused("%s, line %d: '%s' was already given on line %d", config->path,
                                 entry->line, entry->key, *line);
        *line = entry->line;
        struct error *error = setting && !was_given[setting - set->settings]
                                  ? apply_entry(config, entry, setting)
                                  : NULL;
        if (error)
            return error;
    }
    return protect_config(config, set);
}
