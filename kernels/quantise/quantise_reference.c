#include "quantise/quantise.h"

void quantise_reference(const struct quantise_problem *problem,
                        const struct quantise_arguments *call)
{
    uint16_t *next = call->planes;
    const uint8_t *mask = problem->frame.mask;
    for (size_t frame = 0; frame < call->frame_count; frame++)
        for (int plane = 0; plane < quantise_planes(problem); plane++)
            for (size_t pixel = 0; pixel < shape_volume(problem->frame.shape); pixel++)
                *next++ = mask && mask[pixel]
                              ? NO_BIN
                              : (uint16_t)quantise_pixel(problem, problem->frame.type, call->frames,
                                                         frame, plane, pixel);
}
