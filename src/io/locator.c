#include "io/locator.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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
