#include "condition/condition.h"

void condition_reference(const struct condition_problem *problem,
                         const struct condition_arguments *call)
{
    size_t size = shape_volume(call->pixels.shape);
    for (size_t index = 0; index < call->frame_count * size; index++) {
        struct point at =
            point_add(call->pixels.corner, shape_point(call->pixels.shape, index % size));
        size_t place = shape_index(problem->frame, at);
        double stored = pixel_load(call->stored, problem->stored_type, index);
        double dark = problem->dark ? problem->dark[place] : 0,
               gain = problem->gain ? problem->gain[place] : 1;
        bool is_valid = stored >= problem->limits.least && stored <= problem->limits.most;
        if (problem->channel_masks) {
            size_t frame = index / size,
                   number = frame == 0 ? call->first_frame
                                       : call->second_frame + (frame - 1) * call->frame_step,
                   channel = number / problem->frames_in_turn % problem->channel_count;
            is_valid &= !problem->channel_masks[channel * shape_volume(problem->frame) + place];
        }
        if (call->masks)
            is_valid &= pixel_load(call->masks, problem->mask_type, index) == 0;
        double value = is_valid ? (stored - dark) * gain : NAN;
        if (problem->working_type == PIXEL_F32)
            ((float *)call->working)[index] = (float)value;
        else
            ((double *)call->working)[index] = value;
    }
}
