#include "io/identity_compare.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "io/file_state.h"

static const char unused[] = "not used";

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static int name_length(const char *line)
{
    size_t length = strcspn(line, "\n");
    const char *equals = memmem(line, length, " = ", 3);
    return (int)(equals ? (size_t)(equals - line) : length);
}

/* The value that `text` gives to the name of `line`. */
static struct short_text value_in(const char *text, const char *line)
{
    struct short_text value = format_short("%s", unused);
    if (starts_with(line, "--"))
        value = (struct short_text){"at its default"};
    int length = name_length(line);
    for (; *text; text = next_line(text))
        if (name_length(text) == length && strncmp(text, line, (size_t)length) == 0 &&
            text[length] == ' ')
            snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(text + length + 3, "\n"),
                     text + length + 3);
    return value;
}

/* A stored text may be cut short, and "--peaks = 1" is not "--peaks = 10". */
static bool same_line(const char *a, const char *b)
{
    size_t length = strcspn(a, "\n");
    return strcspn(b, "\n") == length && memcmp(a, b, length) == 0;
}

static bool has_line(const char *text, const char *line)
{
    for (; *text; text = next_line(text))
        if (same_line(text, line))
            return true;
    return false;
}

/* The first line that tells the two apart; NULL if there is none. */
static const char *find_difference(const char *stored, const char *current)
{
    const char *was = stored, *is = current;
    while (*was && *is && same_line(was, is)) {
        was = next_line(was);
        is = next_line(is);
    }
    /* A line that only moved is no difference. */
    for (; *was || *is; was = next_line(was), is = next_line(is)) {
        const char *line = *is && !has_line(stored, is) ? is : NULL;
        if (*was && !has_line(current, was) && (!line || starts_with(was, "--")))
            line = was;
        if (line)
            return line;
    }
    return NULL;
}

static struct error *refuse_change(const char *line, const char *stored, const char *current)
{
    return error_refused("%.*s was %s, and is now %s", name_length(line), line,
                         value_in(stored, line).text, value_in(current, line).text);
}

struct error *identity_compare(const char *stored, const char *current)
{
    const char *line = find_difference(stored, current);
    return line ? refuse_change(line, stored, current) : NULL;
}

struct error *identity_compare_ranks(const char *first, const char *own)
{
    const char *line = find_difference(first, own);
    if (!line)
        return NULL;
    return error_refused("%.*s is %s, but on rank 0 it is %s; ranks share one job, unless "
                         "SLABCORR_MPI=0 gives each process its own",
                         name_length(line), line, value_in(own, line).text,
                         value_in(first, line).text);
}

/* Free it; NULL if it cannot be made. */
static char *file_line(char *const *names, size_t count)
{
    char *line = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&line, &size);
    if (!stream)
        return NULL;
    error_free(file_state_write(stream, names, count, NULL, NULL));
    fclose(stream);
    return line;
}

static bool is_about_any(const char *line, const struct name_list *files)
{
    bool is_about = false;
    for (size_t i = 0; !is_about && i < files->count; i++) {
        char *own = file_line(&files->names[i], 1);
        is_about = own && *own && strncmp(own, line, (size_t)name_length(own) + 3) == 0;
        free(own);
    }
    return is_about;
}

struct error *identity_compare_inputs(const char *stored, const char *current,
                                      const struct name_list *growing)
{
    for (const char *was = stored, *is = current; *was; was = next_line(was), is = next_line(is))
        if (!same_line(was, is) && !has_line(current, was) && !is_about_any(was, growing))
            return refuse_change(was, stored, current);
    return NULL;
}

bool identity_names_file(const char *stored, const char *path)
{
    char *name = strdup(path), *line = name ? file_line(&name, 1) : NULL;
    bool is_named = line && *line && strcmp(value_in(stored, line).text, unused) != 0;
    free(line);
    free(name);
    return is_named;
}

const char *identity_find_changed_file(const char *stored, const struct input_log *log)
{
    const struct name_list *files = &log->files;
    const char *changed = NULL;
    for (size_t i = 0, count = 0; !changed && i < files->count; i += count) {
        count = input_log_series_length(log, i);
        char *line = file_line(&files->names[i], count);
        if (line && *line && !has_line(stored, line) &&
            strcmp(value_in(stored, line).text, unused) != 0)
            changed = files->names[i];
        free(line);
    }
    return changed;
}
