#include "analysis/analysis.h"

#include "analysis/align/align.h"
#include "analysis/match/match.h"

const struct analysis *const analyses[] = {&match_analysis, &align_analysis, NULL};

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
