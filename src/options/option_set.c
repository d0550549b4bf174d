#include "options/option_set.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void option_set_add(struct option_set *set, const char *heading, const struct option_spec *table,
                    void *settings)
{
    for (const struct option_spec *spec = table; spec->name; spec++) {
        assert(set->count < MAX_OPTIONS);
        set->settings[set->count++] =
            (struct setting){spec, heading, .destination = (char *)settings + spec->offset};
    }
}

void option_set_release(struct option_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        free(set->settings[i].text);
        free(set->settings[i].origin);
    }
    set->count = 0;
}

struct setting *option_set_find(struct option_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->settings[i].spec->name, name) == 0)
            return &set->settings[i];
    return NULL;
}

const char *option_set_nearest(const struct option_set *set, const char *name)
{
    const char *nearest = "help";
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < set->count; i++) {
        const char *known = set->settings[i].spec->name;
        size_t distance = strlen(name) > 2 && strstr(known, name) ? 1 : edit_distance(name, known);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    return nearest;
}

struct error *setting_give(struct setting *setting, char *text, char *origin)
{
    free(setting->text);
    free(setting->origin);
    setting->text = text;
    setting->origin = origin;
    setting->room = 0;
    if (!text || !origin)
        return error_out_of_memory();
    if (!*text)
        return error_refused("%s: the value is empty", origin);
    /* A result holds every value as one line of a config. */
    if (strpbrk(text, "\r\n"))
        return error_refused("%s: a value cannot have a line break", origin);
    return NULL;
}

struct error *setting_add(struct setting *setting, char *text, char *origin)
{
    if (!setting->text || !setting->spec->repeats)
        return setting_give(setting, text, origin);
    struct setting added = {0};
    struct error *error = setting_give(&added, text, origin);
    setting->length = setting->room ? setting->length : strlen(setting->text);
    size_t length = error ? 0 : setting->length + 1 + strlen(text);
    if (!error && length >= setting->room) {
        char *longer = realloc(setting->text, 2 * length);
        setting->text = longer ? longer : setting->text;
        setting->room = longer ? 2 * length : 0;
        error = longer ? NULL : error_out_of_memory();
    }
    if (!error) {
        snprintf(setting->text + setting->length, setting->room - setting->length, "\n%s", text);
        setting->length = length;
    }
    free(text);
    free(origin);
    return error;
}

const char *setting_text(const struct setting *setting)
{
    return setting->text ? setting->text : setting->spec->initial;
}

struct error *option_set_parse(struct option_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct setting *setting = &set->settings[i];
        const char *text = setting_text(setting);
        struct error *error =
            text ? setting->spec->parse(setting->spec, text, setting->destination) : NULL;
        if (error)
            return error_add_context(error, "%s", setting->origin);
    }
    return NULL;
}

static bool is_replaced(const struct option_set *set, const struct option_spec *spec)
{
    for (size_t i = 0; spec->unless && i < set->count; i++)
        if (strcmp(set->settings[i].spec->name, spec->unless) == 0)
            return is_not_keyword(setting_text(&set->settings[i]));
    return false;
}

struct error *option_set_require(const struct option_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct option_spec *spec = set->settings[i].spec;
        if (setting_text(&set->settings[i]) || is_replaced(set, spec))
            continue;
        if (spec->positional)
            return error_refused("%s needs its %s; see --help", set->command, spec->value_name);
        return error_refused("%s needs --%s %s", set->command, spec->name, spec->value_name);
    }
    return NULL;
}
