/* Each pixel has taps of its own, so a vector holds the four of one row. */
#include "base/simd.h"
#include "move/warp.h"

enum { RUN = 64 };

typedef double four_doubles __attribute__((vector_size(MOVE_TAPS * sizeof(double))));

typedef float four_floats __attribute__((vector_size(MOVE_TAPS * sizeof(float))));
typedef int32_t four_ints __attribute__((vector_size(MOVE_TAPS * sizeof(int32_t))));

/* gcc would convert the four one by one. */
SHARED_INLINE void load_four(const void *frames, enum pixel_type type, size_t index,
                             four_doubles *row)
{
    four_ints whole = {0};
    four_floats singles;
    if (type == PIXEL_F64) {
        memcpy(row, (const double *)frames + index, sizeof *row);
        return;
    }
    if (type == PIXEL_F32) {
        memcpy(&singles, (const float *)frames + index, sizeof singles);
    } else {
        UNROLLED
        for (size_t i = 0; i < MOVE_TAPS; i++)
            whole[i] = type == PIXEL_U8 ? ((const uint8_t *)frames + index)[i]
                                        : ((const uint16_t *)frames + index)[i];
        singles = __builtin_convertvector(whole, four_floats);
    }
    *row = (four_doubles){singles[0], singles[1], singles[2], singles[3]};
}

/* At an edge or beside a hole. */
static __attribute__((noinline)) double warp_awkward_pixel(const struct move_problem *problem,
                                                           const void *frames, size_t frame,
                                                           const float *shift, struct point at)
{
    enum pixel_type type = problem->frame.type;
    return problem->frame.axis_count == 3 ? warp_pixel(problem, 3, type, frames, frame, shift, at)
                                          : warp_pixel(problem, 2, type, frames, frame, shift, at);
}

/* Not finite unless all of its taps are inside and take part. `first` is the frame's first pixel.
 */
SHARED_INLINE double warp_plain_pixel(const struct move_problem *problem, int axes,
                                      enum pixel_type type, const void *frames, size_t first,
                                      const float *shift, struct point at)
{
    struct shape shape = problem->frame.shape;
    struct move_taps taps[AXIS_COUNT] = {{.weights = {1}}};
    UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        taps[axis] = move_taps_of(problem->interpolation, shift[axis]);
        at.at[axis] += taps[axis].lag - 1;
        if (at.at[axis] < 0 || at.at[axis] > shape.size[axis] - MOVE_TAPS)
            return NAN;
    }
    const int planes = axes == 3 ? MOVE_TAPS : 1;
    four_doubles sums = {0};
    uint64_t hole_bits = 0, masked = 0;
    for (int z = 0; z < planes; z++) {
        size_t index = shape_index(shape, point_add(at, point_make(z, 0, 0)));
        UNROLLED
        for (int y = 0; y < MOVE_TAPS; y++) {
            four_doubles row;
            load_four(frames, type, first + index, &row);
            sums += row * (taps[AXIS_Z].weights[z] * taps[AXIS_Y].weights[y]);
            uint64_t pairs[2] = {0, 0};
            uint32_t marks = 0;
            if (type == PIXEL_F32)
                memcpy(pairs, (const float *)frames + first + index, sizeof pairs);
            if (problem->frame.mask)
                memcpy(&marks, problem->frame.mask + index, sizeof marks);
            hole_bits |= pairs[0] | pairs[1];
            masked |= marks;
            index += (size_t)shape.size[AXIS_X];
        }
    }
    const double *across = taps[AXIS_X].weights;
    if (masked || (problem->is_clean && (hole_bits | hole_bits >> 32) & 1))
        return NAN;
    return (sums[0] * across[0] + sums[1] * across[1]) +
           (sums[2] * across[2] + sums[3] * across[3]);
}

SHARED_INLINE void warp_run(const struct move_problem *given, int axes, enum pixel_type type,
                            const struct move_arguments *call, size_t frame, struct point at,
                            double *moved)
{
    const struct move_problem problem = *given;
    struct affine_map map = map_of_frame(&call->frame_shifts[frame]), back = map_inverse(&map);
    const float *field = warp_field(&problem, call->fields, frame);
    size_t first = frame * shape_volume(problem.frame.shape);
    /* In one loop, each pixel would be too long a chain for the processor to overlap with the next.
     */
    for (int width = problem.frame.shape.size[AXIS_X]; at.at[AXIS_X] < width;
         at.at[AXIS_X] += RUN, moved += RUN) {
        float shifts[RUN][AXIS_COUNT] = {{0}};
        int count = int_min(RUN, width - at.at[AXIS_X]);
        for (int i = 0; i < count; i++)
            warp_shift(&problem, axes, &back, field, point_add(at, point_make(0, 0, i)), shifts[i]);
        for (int i = 0; i < count; i++) {
            struct point own = point_add(at, point_make(0, 0, i));
            double value =
                warp_plain_pixel(&problem, axes, type, call->frames, first, shifts[i], own);
            moved[i] = isfinite(value)
                           ? value
                           : warp_awkward_pixel(given, call->frames, frame, shifts[i], own);
        }
    }
}

SIMD_CLONES void warp_row(const struct move_problem *problem, const struct move_arguments *call,
                          size_t frame, struct point start, double *moved)
{
    if (problem->frame.axis_count == 3)
        WITH_WORKING_TYPE(problem->frame.type, type,
                          warp_run(problem, 3, type, call, frame, start, moved));
    else
        WITH_WORKING_TYPE(problem->frame.type, type,
                          warp_run(problem, 2, type, call, frame, start, moved));
}
