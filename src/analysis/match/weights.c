/* The weights of a search's templates: the mask, less each template's NaN pixels. */
#include <stdlib.h>
#include <string.h>

#include "analysis/match/match.h"
#include "score/direct_math.h"

/* Weights at one radius that differ by less are a round mask's, as floats hold it. */
#define ROUND_WITHIN 1e-6

static bool turns(const struct match_settings *settings)
{
    return settings->rotations.list || settings->rotations.step > 0;
}

/* Four times the square of a pixel's distance from the centre, which is whole. */
static size_t radius_key(struct shape shape, size_t index)
{
    struct point point = shape_point(shape, index);
    size_t key = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        size_t doubled = (size_t)abs(2 * point.at[axis] - (shape.size[axis] - 1));
        key += doubled * doubled;
    }
    return key;
}

static struct error *load_mask(const char *name, const struct match_plan *match, struct image *mask)
{
    struct shape window = match->bank.images.shape;
    int axes = match->input->frame.axis_count;
    struct error *error = match->input->load_image(match->input->context, name, mask);
    if (!error && !shape_equal(mask->shape, window))
        error =
            error_refused("%s is %s, but the template is %s", name,
                          format_shape(mask->shape, axes).text, format_shape(window, axes).text);
    struct value_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; !error && i < shape_volume(window); i++)
        range_include(&range, isnan(mask->pixels[i]) ? 0 : mask->pixels[i]);
    /* Filtered masks ring a little, and pictures count to 255. Only ratios of weights matter. */
    if (!error && (range.low < -1e-3 * range.high || isinf(range.high)))
        error = error_refused("%s has weights from %g to %g, but they must be from 0 to 1", name,
                              range.low, range.high);
    for (size_t i = 0; !error && i < shape_volume(window); i++)
        mask->pixels[i] = mask->pixels[i] > 0 ? mask->pixels[i] / range.high : 0;
    return error;
}

static struct error *make_mask(const struct match_plan *match, struct image *mask)
{
    struct template_choice choice = match->settings->mask;
    *mask = (struct image){match->bank.images.shape};
    if (choice.kind == TEMPLATE_FILE)
        return error_add_context(load_mask(choice.text, match, mask), "--template-mask");
    if (choice.kind == TEMPLATE_NONE)
        choice = (struct template_choice){
            TEMPLATE_DISK,
            .size = turns(match->settings) ? mask->shape.size[AXIS_X] / 2.0 - 1 : INFINITY};
    return match_draw(&choice, mask);
}

static bool is_on_face(struct shape shape, size_t index)
{
    struct point point = shape_point(shape, index);
    bool is_on = false;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        is_on |= shape.size[axis] > 1 && point.at[axis] % (shape.size[axis] - 1) == 0;
    return is_on;
}

/* Scales a template, and takes off its background: the mean on its faces, or else of all of it. NaN
 * pixels become background. Returns what it was divided by. */
static double level_template(double *pixels, struct shape shape, bool inverts)
{
    size_t size = shape_volume(shape);
    struct value_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < size; i++)
        range_include(&range, pixels[i]);
    double scale = range_scale(range), low = range.low * scale, sums[2] = {0, 0},
           counts[2] = {0, 0};
    for (size_t i = 0; i < size; i++) {
        pixels[i] = pixels[i] * scale - low;
        sums[is_on_face(shape, i)] += isnan(pixels[i]) ? 0 : pixels[i];
        counts[is_on_face(shape, i)] += !isnan(pixels[i]);
    }
    double background = counts[1] ? sums[1] / counts[1] : sums[0] / counts[0];
    double height = range.high * scale - low;
    for (size_t i = 0; i < size; i++)
        pixels[i] = isnan(pixels[i]) ? 0 : (pixels[i] - background) / (inverts ? -height : height);
    return height / scale;
}

static struct error *weigh_template(struct match_plan *match, const double *mask, size_t number)
{
    struct shape shape = match->bank.images.shape;
    size_t size = shape_volume(shape);
    double *pixels = match->bank.images.pixels + number * size,
           *weights = match->search.weights + number * size;
    struct value_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < size; i++) {
        weights[i] = isnan(pixels[i]) || mask[i] < LEAST_WEIGHT ? 0 : mask[i];
        range_include(&range, weights[i] > 0 ? pixels[i] : NAN);
    }
    if (!(range.low < range.high))
        return error_refused("template %zu is constant under its mask, so its ZNCC is undefined; "
                             "give a wider --template-mask",
                             number);
    match->search.units[number] = level_template(pixels, shape, match->settings->invert);
    return NULL;
}

/* Makes the weights the least of any that turning can bring there, about. Returns whether they were
 * round. `ranges` has room for every radius_key. */
static bool shrink_to_core(double *weights, struct shape shape, struct value_range *ranges)
{
    size_t size = shape_volume(shape), keys = radius_key(shape, 0) + 1;
    for (size_t key = 0; key < keys; key++)
        ranges[key] = (struct value_range){INFINITY, -INFINITY};
    for (size_t i = 0; i < size; i++)
        range_include(&ranges[radius_key(shape, i)], weights[i]);
    bool is_round = true;
    for (size_t key = 0; key < keys; key++)
        is_round = is_round && ranges[key].high - ranges[key].low < ROUND_WITHIN;

    /* What the corners hold turns out of the box. */
    size_t outside = (size_t)shape.size[AXIS_X] * (size_t)shape.size[AXIS_X];
    for (size_t key = outside + 1; key < keys; key++)
        is_round = is_round && !(ranges[key].high > 0);
    for (size_t i = 0; !is_round && i < size; i++)
        weights[i] = radius_key(shape, i) > outside ? 0 : ranges[radius_key(shape, i)].low;
    return is_round;
}

static struct error *find_core(struct match_plan *match)
{
    struct search_plan *search = &match->search;
    struct shape shape = match->bank.images.shape;
    size_t size = shape_volume(shape);
    bool *vary = &search->problem.weights_vary;
    memcpy(search->core, search->weights, size * sizeof(double));
    for (size_t i = size; i < match->bank.count * size; i++) {
        *vary |= search->weights[i] != search->weights[i % size];
        search->core[i % size] = fmin(search->core[i % size], search->weights[i]);
    }
    if (!turns(match->settings))
        return NULL;
    struct value_range *ranges = calloc(radius_key(shape, 0) + 1, sizeof *ranges);
    if (!ranges)
        return error_out_of_memory();
    bool is_round = shrink_to_core(search->core, shape, ranges);
    free(ranges);
    *vary |= !is_round;
    return NULL;
}

struct error *match_weigh(struct match_plan *match)
{
    struct search_plan *search = &match->search;
    struct shape shape = match->bank.images.shape;
    size_t size = shape_volume(shape), count = match->bank.count;
    int axes = match->input->frame.axis_count;
    if (turns(match->settings) && (shape.size[AXIS_X] != shape.size[AXIS_Y] ||
                                   shape.size[AXIS_X] != shape.size[AXIS_COUNT - axes]))
        return error_refused(
            "--rotations needs a template with equal sides, but it is %s; pad or crop it",
            format_shape(shape, axes).text);
    search->weights = calloc(count * size, sizeof(double));
    search->core = calloc(size, sizeof(double));
    search->units = calloc(count, sizeof(double));
    if (!search->weights || !search->core || !search->units)
        return error_out_of_memory();
    struct image mask;
    struct error *error = make_mask(match, &mask);
    for (size_t i = 0; !error && i < count; i++)
        error = weigh_template(match, mask.pixels, i);
    free(mask.pixels);
    return error ? error : find_core(match);
}
