#include "formats/zarr/zarr_axes.h"

#include <string.h>

#include "base/scan.h"
#include "base/units.h"
#include "io/stack.h"

const json_t *ome_zarr_image(const json_t *attributes)
{
    const json_t *own = json_object_get(attributes, "ome");
    const json_t *images = json_object_get(own, "multiscales");
    return json_array_get(images ? images : json_object_get(attributes, "multiscales"), 0);
}

/* Of a level, or of the whole image; NULL if it states none. */
static const json_t *scale_of(const json_t *object)
{
    const json_t *list = json_object_get(object, "coordinateTransformations");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_text(json_array_get(list, i), "type"), "scale") == 0)
            return json_object_get(json_array_get(list, i), "scale");
    return NULL;
}

static double last_step(const json_t *level)
{
    const json_t *scale = scale_of(level);
    return json_number_value(json_array_get(scale, json_array_size(scale) - 1));
}

const char *ome_zarr_finest_level(const json_t *image)
{
    const json_t *levels = json_object_get(image, "datasets"), *finest = json_array_get(levels, 0);
    for (size_t i = 1; i < json_array_size(levels); i++) {
        const json_t *level = json_array_get(levels, i);
        if (last_step(level) > 0 && last_step(level) < last_step(finest))
            finest = level;
    }
    return json_text(finest, "path");
}

/* 0 for a name that is not known. */
static char letter_of(const char *name)
{
    static const char *const words[] = {"t", "time", "c", "channel", "z", "y", "x"};
    for (size_t i = 0; name && i < ARRAY_LENGTH(words); i++)
        if (is_word(name, words[i]))
            return *words[i];
    return 0;
}

void zarr_read_dimension_names(const json_t *names, struct zarr_axes *axes)
{
    size_t count = size_min(json_array_size(names), LIMIT_DATASET_AXES);
    *axes = (struct zarr_axes){0};
    for (size_t i = 0; i < count; i++)
        axes->letters[i] = letter_of(json_string_value(json_array_get(names, i)));
    if (strlen(axes->letters) != json_array_size(names) || !are_axis_letters(axes->letters))
        axes->letters[0] = '\0';
}

/* Spatial axes of other names go by their order. Axes of other types count frames. */
static void read_letters(const json_t *list, char *letters)
{
    size_t count = size_min(json_array_size(list), LIMIT_DATASET_AXES), spatial = 0;
    for (size_t i = count; i-- > 0;) {
        const json_t *axis = json_array_get(list, i);
        const char *type = json_text(axis, "type");
        bool is_spatial = strcmp(type, "space") == 0;
        char letter =
            letter_of(json_is_string(axis) ? json_string_value(axis) : json_text(axis, "name"));
        if (is_spatial && axis_of_letter(letter) == AXIS_COUNT)
            letter = "xyzt"[size_min(spatial, AXIS_COUNT)];
        if (!is_spatial && letter_of(type))
            letter = letter_of(type);
        spatial += is_spatial;
        letters[i] = (char)(letter ? letter : 't');
    }
}

static void read_scale(const json_t *image, const json_t *level, struct zarr_axes *axes)
{
    for (const char *letter = "xyzt"; *letter; letter++) {
        const char *place = strchr(axes->letters, *letter);
        size_t index = place ? (size_t)(place - axes->letters) : SIZE_MAX;
        const json_t *shared = json_array_get(scale_of(image), index);
        double step = json_number_value(json_array_get(scale_of(level), index)) *
                      (shared ? json_number_value(shared) : 1);
        const char *unit = json_text(json_array_get(json_object_get(image, "axes"), index), "unit");
        if (*letter != 't')
            scale_take_length(&axes->scale, axis_of_letter(*letter), step, unit);
        else if (place && !strchr(place + 1, 't'))
            scale_take_time(&axes->scale, step, unit);
    }
}

bool ome_zarr_read_axes(const json_t *image, const char *level, struct zarr_axes *axes)
{
    const json_t *levels = json_object_get(image, "datasets"),
                 *list = json_object_get(image, "axes");
    for (size_t i = 0; i < json_array_size(levels); i++) {
        if (strcmp(json_text(json_array_get(levels, i), "path"), level) != 0)
            continue;
        /* Before version 0.3 there were always these five. */
        *axes = list ? (struct zarr_axes){0} : (struct zarr_axes){"tczyx"};
        read_letters(list, axes->letters);
        if (!are_axis_letters(axes->letters))
            axes->letters[0] = '\0';
        read_scale(image, json_array_get(levels, i), axes);
        return true;
    }
    return false;
}
