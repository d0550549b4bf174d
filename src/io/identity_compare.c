#include "io/identity_compare.h"

#include <string.h>

#include "base/text.h"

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
    struct short_text value = {"not used"};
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

struct error *identity_compare(const char *stored, const char *current)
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
            return error_refused("%.*s was %s, and is now %s", name_length(line), line,
                                 value_in(stored, line).text, value_in(current, line).text);
    }
    return NULL;
}
