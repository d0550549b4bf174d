#include <stdlib.h>
#include <string.h>

#include "analysis/match/match.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/units.h"
#include "score/direct_math.h"

/* Calibrations of one magnification differ by less than this share. */
#define PIXEL_SIZE_TOLERANCE 0.02

/* A disk's rim is a ramp one pixel wide, which is close to the share of each pixel inside it. */
static double drawn_value(const struct template_choice *choice, double distance)
{
    if (choice->kind == TEMPLATE_DISK)
        return fmin(fmax(choice->size + 0.5 - distance, 0), 1);
    return exp(-0.5 * (distance / choice->size) * (distance / choice->size));
}

/* The smallest odd side, from 3, whose pixels cover 1.5 radii or 3 sigma each way. */
static struct shape drawn_shape(const struct template_choice *choice, int axis_count)
{
    double reach = choice->size * (choice->kind == TEMPLATE_DISK ? 1.5 : 3);
    int side = 2 * (int)fmax(ceil(reach - 0.5), 1) + 1;
    return (struct shape){{axis_count == 3 ? side : 1, side, side}};
}

struct error *match_draw(const struct template_choice *choice, struct image *pattern)
{
    pattern->pixels = calloc(shape_volume(pattern->shape), sizeof *pattern->pixels);
    if (!pattern->pixels)
        return error_out_of_memory();
    for (size_t i = 0; i < shape_volume(pattern->shape); i++) {
        struct point point = shape_point(pattern->shape, i);
        double squared = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            double offset = point.at[axis] - (pattern->shape.size[axis] - 1) / 2.0;
            squared += offset * offset;
        }
        pattern->pixels[i] = drawn_value(choice, sqrt(squared));
    }
    return NULL;
}

static size_t padded_volume(struct shape pattern)
{
    size_t volume = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int side = 1; side < pattern.size[axis]; side *= 2)
            volume = size_multiply(volume, 2);
    return volume;
}

static struct error *check_fit(struct shape pattern, const struct frame_format *frame)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (pattern.size[axis] > frame->shape.size[axis])
            return error_refused("it is %s, which does not fit into frames of %s",
                                 format_shape(pattern, frame->axis_count).text,
                                 format_shape(frame->shape, frame->axis_count).text);
    if (padded_volume(pattern) > LIMIT_TEMPLATE_PIXELS)
        return error_refused("it is %s; with its sides rounded up to powers of two, a template may "
                             "have at most %d pixels",
                             format_shape(pattern, frame->axis_count).text, LIMIT_TEMPLATE_PIXELS);
    return NULL;
}

static struct error *check_values(const double *pixels, size_t size, enum score_method method)
{
    struct value_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < size; i++)
        range_include(&range, pixels[i]);
    if (range.low > range.high)
        return error_refused("all its pixels are NaN");
    if (isinf(range.low) || isinf(range.high))
        return error_refused("it has pixels that are infinite; make them NaN to leave them out");
    bool constant = range.low == range.high;
    if (constant && range.low == 0 && method != SCORE_ZNCC)
        return error_refused("it is all zero, so every score would be 0");
    if (constant && method == SCORE_ZNCC)
        return error_refused("it is constant, so its ZNCC is undefined; include some background "
                             "around the feature, or use --method plain");
    return NULL;
}

/* As "disc:3", "gaussian:2" or a bare "disk". A file's name would have an extension or a folder. */
static bool is_misspelled_shape(const char *text)
{
    const char *after_name = text + strcspn(text, "./:=( ");
    return (after_word(text, "dis") || after_word(text, "gaus") || after_word(text, "circ")) &&
           *after_name != '.' && !strchr(text, '/') && !file_exists(text);
}

static struct error *load(const char *name, const struct analysis_input *input,
                          struct image *pattern)
{
    struct error *error = input->load_image(input->context, name, pattern);
    if (error && is_misspelled_shape(name))
        error_add_context(error, "'%s' is not disk:RADIUS or gauss:SIGMA", name);
    return error_add_context(error, "--template");
}

static struct error *make_template(const struct match_settings *settings,
                                   const struct analysis_input *input, struct image *pattern)
{
    const struct template_choice *choice = &settings->pattern;
    struct error *error = NULL;
    if (choice->kind == TEMPLATE_FILE) {
        error = load(choice->text, input, pattern);
        if (error)
            return error;
    } else {
        pattern->shape = drawn_shape(choice, input->frame.axis_count);
    }
    error = check_fit(pattern->shape, &input->frame);
    if (!error && choice->kind != TEMPLATE_FILE)
        error = match_draw(choice, pattern);
    if (!error)
        error =
            check_values(pattern->pixels, shape_volume(pattern->shape), settings->method.method);
    return error_add_context(error, "--template %s", choice->text);
}

static struct error *load_bank(const char *name, const struct analysis_input *input,
                               struct image_bank *bank)
{
    struct error *error = input->load_bank(input->context, name, bank);
    if (error)
        return error_add_context(error, "--bank");
    size_t size = shape_volume(bank->images.shape);
    error = check_fit(bank->images.shape, &input->frame);
    for (size_t i = 0; !error && i < bank->count; i++)
        error = error_add_context(check_values(bank->images.pixels + i * size, size, SCORE_ZNCC),
                                  "template %zu", i);
    return error_add_context(error, "--bank %s", name);
}

/* A template of another scale still has peaks, but they mean little. */
static void compare_pixel_sizes(const struct scale *own, const struct analysis_input *input)
{
    const struct scale *frames = &input->scale;
    for (int axis = input->frame.axis_count == 3 ? AXIS_Z : AXIS_Y; axis < AXIS_COUNT; axis++) {
        double expected = frames->pixel_size[axis];
        double stated = expected > 0 ? scale_length_in(own, axis, frames->length_unit) : 0;
        if (stated == 0 || fabs(stated - expected) <= PIXEL_SIZE_TOLERANCE * expected)
            continue;
        warnings_add(input->warnings,
                     "the template's file states a pixel size of %g %s along %c, and the input's "
                     "%g; nothing is rescaled, so resample the template if both are right",
                     stated, frames->length_unit, "zyx"[axis], expected);
        return;
    }
}

struct error *match_make_bank(const struct match_settings *settings,
                              const struct analysis_input *input, struct image_bank *bank)
{
    if (settings->pattern.kind != TEMPLATE_NONE && settings->bank)
        return error_refused("--bank takes the place of --template; give one of them");
    bank->count = 1;
    struct error *error = settings->bank ? load_bank(settings->bank, input, bank)
                                         : make_template(settings, input, &bank->images);
    if (!error)
        compare_pixel_sizes(&bank->images.scale, input);
    return error;
}
