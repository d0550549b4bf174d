#include "common/pair_reference.h"
#include "deform/deform.h"

static double deformed(const struct deform_arguments *own, int image, size_t pair, struct point at)
{
    const struct frame_format *frame = &own->source.levels.frame;
    if (is_outside_outline(own, at))
        return NAN;
    if (own->only_copies)
        return pair_pixel(&own->source, frame->type, image, pair, at);
    const float place[] = {(float)at.at[AXIS_Z], (float)at.at[AXIS_Y], (float)at.at[AXIS_X]};
    float displacement[AXIS_COUNT];
    field_at(&own->field, frame->axis_count, pair, place, AXIS_COUNT, displacement);
    return pair_sample_reference(&own->source, image, pair, at, displacement, own->shares[image]);
}

void deform_reference(const struct deform_arguments *own)
{
    float *out = own->images;
    for (size_t pair = 0; pair < own->pair_count; pair++)
        for (int image = 0; image < own->image_count; image++)
            for (size_t i = 0; i < shape_volume(own->region.shape); i++)
                *out++ = (float)deformed(
                    own, image, pair,
                    point_add(own->region.corner, shape_point(own->region.shape, i)));
}
