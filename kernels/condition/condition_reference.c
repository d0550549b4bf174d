#include "condition/condition.h"

void condition_reference(const struct condition_problem *problem, const struct kernel_call *call)
{
    for (size_t index = 0; index < call->count * problem->frame_pixels; index++)
        condition_pixel(problem, call->input, index, index % problem->frame_pixels,
                        call->outputs[0]);
}
