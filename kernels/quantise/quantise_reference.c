#include "quantise/quantise.h"

void quantise_reference(const struct quantise_problem *problem, const struct kernel_call *call)
{
    uint16_t *next = call->outputs[0];
    const uint8_t *mask = problem->frame.mask;
    for (size_t frame = 0; frame < call->count; frame++)
        for (int plane = 0; plane < quantise_planes(problem); plane++)
            for (size_t pixel = 0; pixel < shape_volume(problem->frame.shape); pixel++)
                *next++ = mask && mask[pixel]
                              ? NO_BIN
                              : (uint16_t)quantise_pixel(problem, problem->frame.type, call->input,
                                                         frame, plane, pixel);
}
