#include "formats/tiff/description.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "formats/tiff/ome.h"

enum tiff_writer description_writer(const char *text)
{
    if (starts_with(text, "ImageJ="))
        return WRITER_IMAGEJ;
    if (starts_with(text, "{\"shape\":") || starts_with(text, "shape=("))
        return WRITER_TIFFFILE;
    return text[0] == '<' && (strstr(text, "<OME") || strstr(text, ":OME ")) ? WRITER_OME
                                                                             : WRITER_UNKNOWN;
}

/* The rest of the line "KEY=", or else `absent`. */
static struct short_text imagej_value(const char *text, const char *key, const char *absent)
{
    struct short_text start = format_short("\n%s=", key);
    const char *line = strstr(text, start.text);
    const char *value = line ? line + strlen(start.text) : absent;
    return format_short("%.*s", (int)size_min(strcspn(value, "\r\n"), sizeof start.text - 1),
                        value);
}

static double imagej_number(const char *text, const char *key, const char *absent)
{
    return strtod(imagej_value(text, key, absent).text, NULL);
}

static double side_of(double resolution)
{
    return resolution > 0 ? without_float_noise(1 / resolution) : 0;
}

static struct error *read_imagej(const struct tiff_description *description,
                                 struct picture_contents *contents)
{
    static const char *const keys[] = {"frames", "slices", "channels"};
    const char *text = description->text;
    struct hyperstack image = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        hyperstack_add_axis(&image, "tzc"[i],
                            strtoul(imagej_value(text, keys[i], "1").text, NULL, 10));
    if (!*image.letters)
        hyperstack_add_axis(&image, 't', strtoul(imagej_value(text, "images", "1").text, NULL, 10));
    struct short_text unit = imagej_value(text, "unit", "");
    scale_take_length(&image.scale, AXIS_X, side_of(description->resolution[1]), unit.text);
    scale_take_length(&image.scale, AXIS_Y, side_of(description->resolution[0]),
                      imagej_value(text, "yunit", unit.text).text);
    /* ImageJ leaves out a spacing of 1. */
    scale_take_length(&image.scale, AXIS_Z, imagej_number(text, "spacing", "1"),
                      imagej_value(text, "zunit", unit.text).text);
    scale_take_time(&image.scale, imagej_number(text, "finterval", "0"),
                    imagej_value(text, "tunit", "sec").text);
    return contents_add_image(contents, image);
}

static size_t extent_at(const json_t *shape, size_t axis)
{
    return (size_t)json_integer_value(json_array_get(shape, axis));
}

/* tifffile makes its pages of the last axes, whatever they are called. */
static size_t count_leading_axes(const json_t *shape, size_t page_values)
{
    size_t count = json_array_size(shape), values = 1;
    while (count > 0 && values < page_values)
        values = size_multiply(values, extent_at(shape, --count));
    return values == page_values ? count : SIZE_MAX;
}

/* Frames that were written one by one have an axis before those that are named. */
static char letter_at(const json_t *shape, const char *axes, size_t axis, const char *taken)
{
    size_t from_end = json_array_size(shape) - axis, count = strlen(axes);
    int letter = from_end <= count ? tolower((unsigned char)axes[count - from_end]) : 't';
    if (letter == 's')
        return 'c';
    return (char)(strchr("zyxc", letter) && !strchr(taken, letter) ? letter : 't');
}

static struct error *read_tifffile(const struct tiff_description *description,
                                   struct picture_contents *contents)
{
    json_t *root = json_loads(description->text, 0, NULL), *shape = json_object_get(root, "shape");
    const char *axes = json_string_value(json_object_get(root, "axes"));
    size_t leading = count_leading_axes(shape, description->page_values), count = 0;
    struct hyperstack image = {0};
    char *all = image.array_letters;
    bool is_known = shape && leading <= MAX_PAGE_AXES;
    for (size_t axis = 0; is_known && axis < json_array_size(shape); axis++) {
        char letter = letter_at(shape, axes ? axes : "", axis, all);
        if (extent_at(shape, axis) != 1 && count + 1 < sizeof image.array_letters)
            all[count++] = letter;
        if (axis < leading)
            hyperstack_add_axis(&image, letter == 'z' || letter == 'c' ? letter : 't',
                                extent_at(shape, axis));
    }
    json_decref(root);
    const char *page = all + strlen(image.letters);
    if (!strchr(all, 'y') || !strchr(all, 'x') || strcmp(page + (strlen(page) == 3), "yx") == 0 ||
        strcmp(page, "yxc") == 0)
        all[0] = '\0';
    return is_known ? contents_add_image(contents, image) : NULL;
}

struct error *description_read(const struct tiff_description *description,
                               struct picture_contents *contents)
{
    switch (description_writer(description->text)) {
    case WRITER_IMAGEJ:
        return read_imagej(description, contents);
    case WRITER_OME:
        return ome_read(description->text, description->file_name, contents);
    case WRITER_TIFFFILE:
        return read_tifffile(description, contents);
    default:
        return NULL;
    }
}
