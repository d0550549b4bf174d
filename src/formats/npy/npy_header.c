#include "formats/npy/npy_header.h"

#include <string.h>

#include "base/byte_order.h"
#include "base/scan.h"
#include "base/text.h"

struct error *numpy_type_read(const char *name, struct source_part *part)
{
    static const char codes[][3] = {
        [PIXEL_U8] = "u1",  [PIXEL_I8] = "i1",  [PIXEL_U16] = "u2", [PIXEL_I16] = "i2",
        [PIXEL_U32] = "u4", [PIXEL_I32] = "i4", [PIXEL_U64] = "u8", [PIXEL_I64] = "i8",
        [PIXEL_F16] = "f2", [PIXEL_F32] = "f4", [PIXEL_F64] = "f8"};
    const char *code = name + (*name && strchr("<>|=", *name));
    for (size_t type = 0; type < ARRAY_LENGTH(codes); type++) {
        if (strcmp(strcmp(code, "b1") == 0 ? "u1" : code, codes[type]) != 0)
            continue;
        part->type = (enum pixel_type)type;
        part->swapped = *name == (HOST_IS_BIG_ENDIAN ? '<' : '>') && pixel_size(part->type) > 1;
        return NULL;
    }
    return *code == 'c' ? error_refused("its pixels are complex numbers; save one part, or their "
                                        "magnitude")
                        : error_refused("its type, '%s', is no integer of 8 to 64 bits and no "
                                        "float of 16 to 64",
                                        name);
}

void part_set_fortran_order(struct source_part *part)
{
    for (int axis = 0; axis < part->rank; axis++)
        part->order[axis] = part->rank - 1 - axis;
}

static bool take_word(const char **cursor, const char *word)
{
    const char *start = skip_spaces(*cursor);
    if (!starts_with(start, word))
        return false;
    *cursor = start + strlen(word);
    return true;
}

static bool take_string(const char **cursor, struct short_text *string)
{
    const char *start = skip_spaces(*cursor);
    const char *end = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;
    if (!end)
        return false;
    *string = format_short("%.*s", (int)(end - start - 1), start + 1);
    *cursor = end + 1;
    return true;
}

struct fields {
    struct short_text type;
    bool has_order, is_fortran, has_shape;
    int rank; /* it may pass the limit */
    size_t extents[LIMIT_DATASET_AXES + 1];
};

/* Python 2 wrote an L after each number. */
static bool take_shape(const char **cursor, struct fields *fields)
{
    if (!take_separator(cursor, '('))
        return false;
    fields->rank = 0;
    while (read_count(cursor, &fields->extents[int_min(fields->rank, LIMIT_DATASET_AXES)])) {
        fields->rank++;
        take_word(cursor, "L");
        if (!take_separator(cursor, ','))
            break;
    }
    return take_separator(cursor, ')');
}

static bool take_field(const char **cursor, const char *key, struct fields *fields)
{
    if (strcmp(key, "descr") == 0)
        return take_string(cursor, &fields->type);
    if (strcmp(key, "shape") == 0)
        return fields->has_shape = take_shape(cursor, fields);
    if (strcmp(key, "fortran_order") != 0)
        return false;
    fields->is_fortran = take_word(cursor, "True");
    return fields->has_order = fields->is_fortran || take_word(cursor, "False");
}

struct error *npy_header_read(const char *text, struct source_part *part)
{
    struct fields fields = {0};
    struct short_text key;
    bool is_valid = take_separator(&text, '{');
    while (is_valid && take_string(&text, &key)) {
        is_valid = take_separator(&text, ':');
        if (is_valid && strcmp(key.text, "descr") == 0 && *text == '[')
            return error_refused("its elements are records; save one field as an array");
        is_valid = is_valid && take_field(&text, key.text, &fields);
        take_separator(&text, ',');
    }
    if (!is_valid || *text != '}' || !*fields.type.text || !fields.has_order || !fields.has_shape)
        return error_refused("its npy header is corrupt");
    struct error *error = numpy_type_read(fields.type.text, part);
    if (!error)
        error = part_set_extents(part, fields.rank, fields.extents);
    if (!error && fields.is_fortran)
        part_set_fortran_order(part);
    return error;
}
