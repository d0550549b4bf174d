#include "condition/condition.h"

void condition_reference(const struct condition_problem *problem,
                         const struct condition_arguments *call)
{
    for (size_t index = 0; index < call->frame_count * problem->frame_pixels; index++)
        condition_pixel(problem, call->stored, index, index % problem->frame_pixels, call->working);
}
