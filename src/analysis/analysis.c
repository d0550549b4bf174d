#include "analysis/analysis.h"

#include "analysis/align/align.h"
#include "analysis/correlogram/correlogram.h"
#include "analysis/dynamics/dynamics.h"
#include "analysis/flow/flow.h"
#include "analysis/match/match.h"
#include <assert.h>

const struct analysis *const analyses[] = {&match_analysis,    &align_analysis,
                                           &flow_analysis,     &correlogram_analysis,
                                           &dynamics_analysis, NULL};

const struct analysis *analysis_named(const char *name)
{
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
        if (is_word(name, (*analysis)->name))
            return *analysis;
    return NULL;
}

struct error *analysis_load_frame(const struct analysis_input *input, const char *name,
                                  struct image *image)
{
    struct shape region = input->frame.shape;
    int axes = input->frame.axis_count;
    struct error *error = input->load_image(input->context, name, image);
    if (error || shape_equal(image->shape, region))
        return error;
    if (!shape_equal(image->shape, input->whole))
        return error_refused("%s is %s, but it must have the frames' shape, %s", name,
                             format_shape(image->shape, axes).text,
                             format_shape(input->whole, axes).text);
    for (size_t i = 0; i < shape_volume(region); i++)
        image->pixels[i] = image->pixels[shape_index(
            input->whole, point_add(shape_point(region, i), input->corner))];
    image->shape = region;
    return NULL;
}

void analysis_settle(struct analysis_plan *plan, const char *option, struct short_text value)
{
    struct settled_options *settled = &plan->settled;
    assert(settled->count < MAX_SETTLED_OPTIONS);
    settled->options[settled->count].name = option;
    settled->options[settled->count++].value = value;
}

struct output analysis_image_output(const struct analysis_input *input, const char *name,
                                    const char *description)
{
    struct output output = {name, "arbitrary", description, PIXEL_F32, .once = true};
    for (int axis = AXIS_COUNT - input->frame.axis_count; axis < AXIS_COUNT; axis++) {
        output.extents[output.axis_count++] = (size_t)input->frame.shape.size[axis];
        output.origin[output.origin_count++] = input->corner.at[axis];
    }
    return output;
}
