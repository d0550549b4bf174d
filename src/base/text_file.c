#include "base/text_file.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct encoding {
    const char *name; /* NULL if the bytes need no converting */
    const char *mark;
    size_t mark_bytes;
};

/* Bytes that are not UTF-8 are kept, since file names on disk may be just those bytes. */
static struct encoding detect_encoding(const uint8_t *bytes, size_t count)
{
    static const struct encoding marked[] = {
        {"UTF-32LE", "\xFF\xFE\0\0", 4}, {"UTF-32BE", "\0\0\xFE\xFF", 4},
        {"UTF-16LE", "\xFF\xFE", 2},     {"UTF-16BE", "\xFE\xFF", 2},
        {NULL, "\xEF\xBB\xBF", 3},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(marked); i++)
        if (count >= marked[i].mark_bytes &&
            memcmp(bytes, marked[i].mark, marked[i].mark_bytes) == 0)
            return marked[i];
    if (count >= 2 && (bytes[0] == 0) != (bytes[1] == 0))
        return (struct encoding){bytes[0] ? "UTF-16LE" : "UTF-16BE", "", 0};
    return (struct encoding){NULL, "", 0};
}

/* `room` goes in as the space in `text` and comes out as what is left of it. */
static bool convert(const char *encoding, const uint8_t *bytes, size_t count, char *text,
                    size_t *room)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *input = (char *)bytes;
    bool converted = iconv(converter, &input, &count, &text, room) != (size_t)-1;
    iconv_close(converter);
    return converted;
}

static void unify_line_ends(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    }
    *to = '\0';
}

struct error *text_file_decode(const uint8_t *bytes, size_t count, char **text)
{
    struct encoding encoding = detect_encoding(bytes, count);
    bytes += encoding.mark_bytes;
    count -= encoding.mark_bytes;
    size_t capacity = 2 * count;
    *text = calloc(1, capacity + 1);
    if (!*text)
        return error_out_of_memory();
    size_t room = encoding.name ? capacity : capacity - count;
    if (!encoding.name)
        memcpy(*text, bytes, count);
    if ((encoding.name && !convert(encoding.name, bytes, count, *text, &room)) ||
        strlen(*text) != capacity - room)
        return error_refused("it is not a text file");
    unify_line_ends(*text);
    return NULL;
}

struct error *text_file_load(const char *path, const char *kind, size_t most_bytes, char **text)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_as_refusal(error_from_errno("cannot open the %s %s", kind, path));
    uint8_t *bytes = malloc(most_bytes + 1);
    size_t count = bytes ? fread(bytes, 1, most_bytes + 1, file) : 0;
    struct error *error = NULL;
    if (!bytes)
        error = error_out_of_memory();
    else if (ferror(file))
        error = error_as_refusal(error_from_errno("cannot read it"));
    else if (count >= 4 && memcmp(bytes, "\x89HDF", 4) == 0)
        error = error_refused("it is an HDF5 file, not a %s", kind);
    else if (count > most_bytes)
        error = error_refused("a %s may have at most %s", kind, format_bytes(most_bytes).text);
    else
        error = text_file_decode(bytes, count, text);
    free(bytes);
    fclose(file);
    return error_add_context(error, "%s", path);
}
