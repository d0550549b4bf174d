/* The input is a stored identity, a 0 and the current one. */
#include "io/identity_compare.h"

#include "fuzz.h"

static const char *after_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool has_every_line(const char *text, const char *lines)
{
    for (; *lines; lines = after_line(lines)) {
        size_t length = strcspn(lines, "\n");
        const char *line = text;
        while (*line && (strcspn(line, "\n") != length || memcmp(line, lines, length) != 0))
            line = after_line(line);
        if (!*line)
            return false;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    char *stored = take_text(&input);
    char *current = take_text(&input);
    require_success(identity_compare(stored, stored));
    bool differs = stopped_with(STATUS_REFUSED, identity_compare(stored, current));
    require(differs != (has_every_line(stored, current) && has_every_line(current, stored)));
    free(stored);
    free(current);
    return INPUT_TAKEN;
}
