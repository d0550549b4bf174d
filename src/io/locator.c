#include "io/locator.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

static bool is_file(const char *text, size_t length)
{
    char *name = strndup(text, length);
    struct stat status;
    bool found = name && stat(name, &status) == 0 && !S_ISDIR(status.st_mode);
    free(name);
    return found;
}

static bool is_in_a_folder(const char *text, const char *colon)
{
    char *name = strndup(text, (size_t)(colon + 1 - text));
    struct stat status;
    bool found = name && stat(name, &status) == 0 && S_ISDIR(status.st_mode);
    free(name);
    return found;
}

/* NULL for a bare file. */
static const char *find_split(const char *text)
{
    if (is_file(text, strlen(text)))
        return NULL;
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':'))
        if (is_file(text, (size_t)(colon - text)))
            return colon;
    for (const char *colon = strstr(text, ":/"); colon; colon = strstr(colon + 1, ":/"))
        if (!is_in_a_folder(text, colon))
            return colon;
    return NULL;
}

struct error *locator_parse(const char *text, struct locator *locator)
{
    const char *colon = find_split(text);
    *locator =
        (struct locator){.file = colon ? strndup(text, (size_t)(colon - text)) : strdup(text)};
    if (colon) {
        /* The leading slash may be left out; then the colon's place takes it. */
        locator->path = strdup(colon + (colon[1] == '/'));
        if (locator->path)
            locator->path[0] = '/';
    }
    return locator->file && (locator->path || !colon) ? NULL : error_out_of_memory();
}

void locator_release(struct locator *locator)
{
    free(locator->file);
    free(locator->path);
    *locator = (struct locator){0};
}

bool name_is_list(const char *name)
{
    return strchr(name, '\n') != NULL;
}

struct error *name_split(const char *name, struct name_list *names)
{
    for (size_t length = 0;; name += length + 1) {
        length = strcspn(name, "\n");
        struct error *error = name_list_take(names, strndup(name, length));
        if (error || !name[length])
            return error;
    }
}

bool is_glob(const char *file)
{
    struct stat status;
    return strpbrk(file, "*?[") && lstat(file, &status) != 0;
}

/* The folders that exist as they are spelled, such as the one that a config is in, are no pattern.
 * Free it. */
static char *escape_folders(const char *pattern)
{
    char *escaped = calloc(2, strlen(pattern) + 1);
    if (!escaped)
        return NULL;
    size_t literal = 0;
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/'))
        if (is_in_a_folder(pattern, slash))
            literal = (size_t)(slash - pattern);
    char *to = escaped;
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[\\", pattern[i]))
            *to++ = '\\';
        *to++ = pattern[i];
    }
    return escaped;
}

struct error *glob_expand(const char *pattern, struct name_list *files)
{
    char *escaped = escape_folders(pattern);
    glob_t matches = {0};
    int outcome = escaped ? glob(escaped, 0, NULL, &matches) : GLOB_NOSPACE;
    struct error *error = NULL;
    if (outcome)
        error = outcome == GLOB_NOSPACE ? error_out_of_memory()
                                        : error_refused("cannot open %s: no file matches", pattern);
    for (size_t i = 0; !error && i < matches.gl_pathc; i++)
        error = name_list_take(files, strdup(matches.gl_pathv[i]));
    globfree(&matches);
    free(escaped);
    return error;
}

struct error *name_expand(const char *name, struct name_list *names)
{
    struct locator locator;
    size_t first = names->count;
    struct error *error = locator_parse(name, &locator);
    bool expands = !error && is_glob(locator.file);
    if (!error)
        error = expands ? glob_expand(locator.file, names) : name_list_take(names, strdup(name));
    for (size_t i = first; !error && expands && locator.path && i < names->count; i++) {
        char *full = text_format("%s:%s", names->names[i], locator.path);
        if (!full) {
            error = error_out_of_memory();
            break;
        }
        free(names->names[i]);
        names->names[i] = full;
    }
    locator_release(&locator);
    return error;
}
