#include "cli/command_line.h"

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

/* `attached` is the value in "--name=value" or "-nvalue", or NULL. */
static struct error *find_option(struct option_set *set, const char *word, struct setting **found,
                                 const char **attached)
{
    bool is_long = word[1] == '-';
    size_t length = strcspn(word + 1 + is_long, "=");
    char *name = strndup(word + 1 + is_long, length);
    if (!name)
        return error_out_of_memory();
    *found = is_long ? option_set_find(set, name) : NULL;
    *attached = is_long && word[2 + length] ? word + 3 + length : NULL;
    /* "-overwrite" is a slip for "--overwrite", and no request for a file called "verwrite". */
    for (size_t i = 0; !is_long && !option_set_find(set, name) && i < set->count; i++) {
        const struct option_spec *spec = set->settings[i].spec;
        if (spec->letter == word[1] && (spec->value_name || !word[2])) {
            *found = &set->settings[i];
            *attached = word[2] ? word + 2 + (word[2] == '=') : NULL;
        }
    }
    struct error *error = NULL;
    if (!*found)
        error = error_refused("%s has no option %s%s; the nearest is --%s", set->command,
                              is_long ? "--" : "-", name, option_set_nearest(set, name));
    free(name);
    return error;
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
    if (!value && !spec->value_name)
        value = "true";
    if (!value && arguments->count > 0 && !starts_with(arguments->words[0], "--"))
        value = arguments_take(arguments);
    if (!value)
        return error_refused("--%s needs a value: %s", spec->name, spec->value_name);
    return setting_give(setting, strdup(value), text_format("--%s", spec->name));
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
        else if (free_word && !free_word->text)
            error = setting_give(free_word, strdup(word), strdup(free_word->spec->value_name));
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

static void write_quoted(FILE *stream, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", stream);
        else
            fputc(*word, stream);
    }
    fputc('\'', stream);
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
        write_quoted(stream, *word);
    }
    fclose(stream);
    return text;
}
