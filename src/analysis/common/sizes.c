#include "analysis/common/sizes.h"

#include "base/limits.h"
#include "base/text.h"

bool read_size(const char **cursor, struct size_choice *size)
{
    size->count = 0;
    do {
        if (size->count == AXIS_COUNT || !read_count(cursor, &size->sides[size->count]))
            return false;
        size->count++;
    } while (take_separator(cursor, 'x'));
    return true;
}

struct error *parse_size(const struct option_spec *option, const char *text, void *destination)
{
    (void)option;
    *(struct size_choice *)destination = (struct size_choice){0};
    const char *cursor = text;
    return is_word(text, "auto") || (read_size(&cursor, destination) && !*cursor)
               ? NULL
               : error_refused("'%s' is not a size, as in 16 or 8x16", text);
}

struct error *take_size(struct size_choice choice, int axis_count, size_t least,
                        struct shape *shape)
{
    if (choice.count != 1 && choice.count != axis_count)
        return error_refused("%s has %d sides, but the frames have %d axes%s",
                             format_extents(choice.sides, choice.count).text, choice.count,
                             axis_count,
                             axis_count == 2 ? "; for volumes, give --axes, as in tzyx" : "");
    *shape = (struct shape){{1, 1, 1}};
    for (int i = 0; i < axis_count; i++) {
        size_t side = choice.sides[choice.count == 1 ? 0 : i];
        if (side < least || side > LIMIT_IMAGE_SIDE)
            return error_refused("a side must be from %zu to %d, not %zu", least, LIMIT_IMAGE_SIDE,
                                 side);
        shape->size[AXIS_COUNT - axis_count + i] = (int)side;
    }
    return NULL;
}
