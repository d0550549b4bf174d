#include "formats/hyperstack.h"

#include <stdlib.h>
#include <string.h>

void hyperstack_add_axis(struct hyperstack *stack, char letter, size_t extent)
{
    size_t count = strlen(stack->letters);
    if (extent == 1 || count == MAX_PAGE_AXES)
        return;
    stack->letters[count] = letter;
    stack->extents[count] = extent;
}

size_t hyperstack_planes(const struct hyperstack *stack)
{
    size_t planes = 1;
    for (size_t axis = 0; stack->letters[axis]; axis++)
        planes = size_multiply(planes, stack->extents[axis]);
    return planes;
}

struct short_text hyperstack_describe(const struct hyperstack *stack)
{
    struct short_text text = {"1 plane"};
    for (size_t axis = 0; stack->letters[axis]; axis++) {
        char letter = stack->letters[axis];
        text = format_short("%.140s%s%zu %s", axis ? text.text : "", axis ? " of " : "",
                            stack->extents[axis],
                            letter == 'c'   ? "channels"
                            : letter == 'z' ? "slices"
                                            : "frames");
    }
    return text;
}

/* `factor` leads from a spelling to the unit, and `size` from that to metres or seconds. */
struct unit {
    const char *spellings, *name;
    double factor, size;
};

/* ImageJ escapes what is not ASCII. Inches are only ever a printer's. */
static const struct unit lengths[] = {
    {"|pm|", "angstrom", 0.01, 1e-10},
    {"|angstrom|Angstrom|A|\xC3\x85|\xE2\x84\xAB|\\u00C5|\\u212B|", "angstrom", 1, 1e-10},
    {"|nm|nanometer|nanometre|", "nm", 1, 1e-9},
    {"|um|\xC2\xB5m|\xCE\xBCm|\xB5m|\\u00B5m|\\u03BCm|micron|microns|micrometer|micrometre|", "um",
     1, 1e-6},
    {"|mm|millimeter|millimetre|", "mm", 1, 1e-3},
    {"|cm|", "mm", 10, 1e-3},
    {"|m|meter|metre|", "m", 1, 1},
    {0},
};
static const struct unit times[] = {
    {"|ns|", "ms", 1e-6},
    {"|us|\xC2\xB5s|\xCE\xBCs|\\u00B5s|usec|", "ms", 1e-3},
    {"|ms|msec|", "ms", 1},
    {"|s|sec|second|seconds|", "s", 1},
    {"|min|minute|minutes|", "min", 1},
    {"|h|hr|hour|hours|", "min", 60},
    {0},
};

static const struct unit *find_unit(const struct unit *units, double value, const char *spelling)
{
    struct short_text word = format_short("|%.32s|", spelling);
    for (; value >= 1e-20 && value <= 1e20 && units->name; units++)
        if (strstr(units->spellings, word.text))
            return units;
    return NULL;
}

void scale_take_length(struct scale *scale, int axis, double value, const char *unit)
{
    const struct unit *given = find_unit(lengths, value, unit);
    if (given && axis == AXIS_X)
        snprintf(scale->length_unit, sizeof scale->length_unit, "%s", given->name);
    const struct unit *kept = find_unit(lengths, 1, scale->length_unit);
    if (given && kept)
        scale->pixel_size[axis] = strtod(
            format_short("%.15g", value * given->factor * given->size / kept->size).text, NULL);
}

void scale_take_time(struct scale *scale, double value, const char *unit)
{
    const struct unit *given = find_unit(times, value, unit);
    if (!given)
        return;
    scale->time_step = value * given->factor;
    snprintf(scale->time_unit, sizeof scale->time_unit, "%s", given->name);
}

struct error *contents_add_image(struct picture_contents *contents, struct hyperstack image)
{
    struct error *error = list_grow(&contents->images, contents->image_count, sizeof image);
    if (!error)
        contents->images[contents->image_count++] = image;
    return error;
}

void contents_release(struct picture_contents *contents)
{
    free(contents->images);
    free(contents->runs);
    *contents = (struct picture_contents){0};
}
