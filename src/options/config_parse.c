/* inih finds the sections and keys. As it is usually built it takes an indented line for a
 * continuation, keeps quotes and trailing # comments, and cuts long lines. So it is handed each
 * line trimmed and without its value, and values are read here. */
#include "options/config_parse.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/list.h"
#include "base/text.h"
#include "base/text_file.h"

struct parser {
    struct config *config;
    char *rest; /* of the text */
    int line;
    char *value; /* of the current line */
    struct error *error;
};

/* What editors and web pages leave that looks like a space or like nothing. */
static const char *const blanks[] = {" ",        "\t",           "\f",          "\x1A",
                                     "\xC2\xA0", "\xE2\x80\x8B", "\xEF\xBB\xBF"};

/* Opening and closing; a word processor curls them. */
static const char *const quotes[][2] = {
    {"\"", "\""}, {"'", "'"}, {"\xE2\x80\x9C", "\xE2\x80\x9D"}, {"\xE2\x80\x98", "\xE2\x80\x99"}};

static size_t blank_length(const char *text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(blanks); i++)
        if (starts_with(text, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

static char *skip_blanks(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    return text;
}

static bool starts_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

/* Ends the text at its trailing blanks, or at a comment that follows a blank. */
static void cut_tail(char *text)
{
    while (*text) {
        char *after = skip_blanks(text);
        if (after > text && (!*after || starts_comment(after)))
            *text = '\0';
        else
            text = after + 1;
    }
}

/* The '=' or ':' after a key. One inside a comment does not count. */
static char *find_separator(char *line)
{
    for (; *line; line++) {
        if (*line == '=' || *line == ':')
            return line;
        if (blank_length(line) && starts_comment(line + blank_length(line)))
            break;
    }
    return NULL;
}

/* Inside quotes, a doubled closing quote stands for itself. */
static struct error *unquote(char *value, const char *const quote[2])
{
    size_t closing = strlen(quote[1]);
    char *to = value;
    for (char *from = value + strlen(quote[0]); *from; *to++ = *from++) {
        if (!starts_with(from, quote[1]))
            continue;
        from += closing;
        if (starts_with(from, quote[1]))
            continue;
        from = skip_blanks(from);
        if (*from && !starts_comment(from))
            return error_refused("there is text after the closing quote; quote the whole value");
        *to = '\0';
        return NULL;
    }
    return error_refused("the quote is not closed");
}

static struct error *read_value(char *text, char **value)
{
    *value = skip_blanks(text);
    for (size_t i = 0; i < ARRAY_LENGTH(quotes); i++)
        if (starts_with(*value, quotes[i][0]))
            return unquote(*value, quotes[i]);
    cut_tail(text);
    *value = skip_blanks(text);
    return NULL;
}

static char *next_line(char *buffer, int size, void *context)
{
    struct parser *parser = context;
    if (!parser->rest || parser->error)
        return NULL;
    char *line = skip_blanks(strsep(&parser->rest, "\n"));
    parser->line++;
    parser->value = NULL;
    if (starts_comment(line))
        *line = '\0';
    char *separator = *line == '[' ? NULL : find_separator(line);
    if (separator) {
        *separator = '\0';
        parser->error = read_value(separator + 1, &parser->value);
    }
    cut_tail(line);
    /* inih would drop a key that shares its line with a section. */
    if (*line == '[' && line[strcspn(line, "]")] && line[strcspn(line, "]") + 1])
        parser->error = error_refused("there is text after the section's name");
    if (snprintf(buffer, (size_t)size, "%s%s", line, separator ? "=" : "") >= size - 2)
        parser->error = error_first(parser->error, error_refused("expected KEY = VALUE"));
    return parser->error ? NULL : buffer;
}

/* An option may be pasted with its dashes. */
static char *normalise_name(const char *name)
{
    char *normal = strdup(name + strspn(name, "- \t"));
    if (!normal)
        return NULL;
    cut_tail(normal);
    for (char *letter = normal; *letter; letter++)
        *letter = (char)(*letter == '_' || *letter == ' ' ? '-' : tolower((unsigned char)*letter));
    return normal;
}

static int note_entry(void *context, const char *section, const char *key, const char *unused)
{
    (void)unused;
    struct parser *parser = context;
    struct config *config = parser->config;
    if (!parser->value)
        return 0;
    parser->error = list_grow(&config->entries, config->count, sizeof *config->entries);
    if (parser->error)
        return 0;
    struct config_entry *entry = &config->entries[config->count++];
    *entry = (struct config_entry){normalise_name(section), normalise_name(key),
                                   strdup(parser->value), parser->line};
    if (!entry->section || !entry->key || !entry->value)
        parser->error = error_out_of_memory();
    return !parser->error;
}

struct error *config_parse(struct config *config, const char *path, char *text)
{
    *config = (struct config){.path = path};
    struct parser parser = {.config = config, .rest = text};
    int bad_line = ini_parse_stream(next_line, &parser, note_entry, &parser);
    if (parser.error)
        return error_add_context(parser.error, "%s, line %d", path, parser.line);
    if (bad_line)
        return error_refused("%s, line %d: expected KEY = VALUE or [SECTION]", path, bad_line);
    return NULL;
}

struct error *config_load(struct config *config, const char *path)
{
    *config = (struct config){0};
    char *text = NULL;
    struct error *error = text_file_load(path, "config", LIMIT_CONFIG_BYTES, &text);
    if (!error)
        error = config_parse(config, path, text);
    free(text);
    return error;
}

void config_release(struct config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        free(config->entries[i].section);
        free(config->entries[i].key);
        free(config->entries[i].value);
    }
    free(config->entries);
    *config = (struct config){0};
}
