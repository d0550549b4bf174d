#include "options/command_line.h"

#include <stdlib.h>
#include <string.h>

const char *arguments_take(struct arguments *arguments)
{
    if (arguments->count == 0)
        return NULL;
    arguments->count--;
    return *arguments->words++;
}

bool arguments_ask_for_help(struct arguments arguments)
{
    for (const char *word; (word = arguments_take(&arguments)) && strcmp(word, "--") != 0;)
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            return true;
    return false;
}

/* The long option that `name` is a likely slip for, or NULL. */
static const char *likely_option(const struct option_set *set, const char *name)
{
    const char *nearest = option_set_nearest(set, name);
    size_t length = strlen(name);
    bool is_part = length > 2 && (strstr(nearest, name) || strstr(name, nearest));
    return is_part || edit_distance(name, nearest) <= size_min(length / 2, 3) ? nearest : NULL;
}

static struct setting *find_letter(struct option_set *set, char letter)
{
    for (size_t i = 0; letter && i < set->count; i++)
        if (set->settings[i].spec->letter == letter)
            return &set->settings[i];
    return NULL;
}

/* `name` is what follows the dash, up to any '='. */
static struct setting *find_short_option(struct option_set *set, const char *word, const char *name)
{
    struct setting *setting = find_letter(set, word[1]);
    if (!setting || !word[2])
        return setting;
    /* "-overwite" is a slip for "--overwrite", and no request for a file called "verwite". */
    bool is_slip = strlen(name) > 4 && edit_distance(name, option_set_nearest(set, name)) <= 2;
    return setting->spec->value_name && !is_slip ? setting : NULL;
}

static struct error *refuse_option(const struct option_set *set, const char *dashes,
                                   const char *name)
{
    const char *likely = likely_option(set, name);
    if (!likely)
        return error_refused("%s has no option %s%s; see --help", set->command, dashes, name);
    return error_refused("%s has no option %s%s; the nearest is --%s", set->command, dashes, name,
                         likely);
}

/* `attached` is the value in "--name=value" or "-nvalue", or NULL. */
static struct error *find_option(struct option_set *set, const char *word, struct setting **found,
                                 const char **attached)
{
    bool is_long = word[1] == '-';
    size_t length = strcspn(word + 1 + is_long, "=");
    char *name = strndup(word + 1 + is_long, length);
    if (!name)
        return error_out_of_memory();
    if (is_long) {
        *found = option_set_find(set, name);
        *attached = word[2 + length] ? word + 3 + length : NULL;
    } else {
        *found = find_short_option(set, word, name);
        *attached = word[2] ? word + 2 + (word[2] == '=') : NULL;
    }
    struct error *error = *found ? NULL : refuse_option(set, is_long ? "--" : "-", name);
    free(name);
    return error;
}

/* A value may start with one dash, as a negative number does. */
static bool can_be_value(struct option_set *set, const char *word)
{
    return word[0] != '-' || (word[1] != '-' && !(find_letter(set, word[1]) && !word[2]));
}

static struct error *read_option(struct option_set *set, const char *word,
                                 struct arguments *arguments)
{
    struct setting *setting = NULL;
    const char *value = NULL;
    struct error *error = find_option(set, word, &setting, &value);
    if (error)
        return error;
    const struct option_spec *spec = setting->spec;
    const char *next = arguments->count > 0 ? arguments->words[0] : NULL;
    if (!value && !spec->value_name && next && (is_word(next, "true") || is_word(next, "false")))
        return error_refused("--%s takes a value only as --%s=%s", spec->name, spec->name, next);
    if (!value && !spec->value_name)
        value = "true";
    if (!value && next && can_be_value(set, next))
        value = arguments_take(arguments);
    if (!value)
        return error_refused("--%s needs a value: %s", spec->name, spec->value_name);
    /* Whoever names two results or two configs expects both to be read. */
    if (setting->text && spec->value_name && !spec->repeats &&
        (spec->positional || spec->role == ROLE_COMMAND_LINE))
        return error_refused("--%s: %s takes only one, and already has '%s'", spec->name,
                             set->command, setting->text);
    return setting_add(setting, strdup(value), text_format("--%s", spec->name));
}

struct error *command_line_read(struct option_set *set, struct arguments arguments)
{
    struct setting *free_word = NULL;
    for (size_t i = 0; i < set->count; i++)
        if (set->settings[i].spec->positional)
            free_word = &set->settings[i];
    bool options_ended = false;
    struct error *error = NULL;
    for (const char *word; !error && (word = arguments_take(&arguments));) {
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!options_ended && word[0] == '-' && word[1])
            error = read_option(set, word, &arguments);
        else if (!options_ended && typeset_dash_length(word))
            error = error_refused("'%s' starts with a typeset dash; type -- instead", word);
        else if (free_word && (!free_word->text || free_word->spec->repeats))
            error = setting_add(free_word, strdup(word), strdup(free_word->spec->value_name));
        else
            error = error_refused("'%s' is one argument too many for %s; see --help", word,
                                  set->command);
    }
    return error;
}

struct error *command_line_parse(struct option_set *set, struct arguments arguments)
{
    struct error *error = command_line_read(set, arguments);
    if (!error)
        error = option_set_parse(set);
    return error ? error : option_set_require(set);
}

char *command_line_text(char *const *words)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    for (char *const *word = words; *word; word++) {
        fputs(word == words ? "" : " ", stream);
        shell_write_word(stream, *word);
    }
    fclose(stream);
    return text;
}
