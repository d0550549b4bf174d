#include <stdlib.h>

#include "search/turn_math.h"

/* Of all the copies at once, in batches of the back end's. */
enum { BATCHES_OF_COPIES = 2, MIN_COPIES = 8 };

static double frequency_at(int index, int length)
{
    return (double)(2 * index < length ? index : index - length) / length;
}

static bool is_measured(const double *range, double kz, double kx)
{
    if (kx == 0)
        return kz == 0 || range[0] <= -90 || range[1] >= 90;
    double tilt = atan(kz / kx) * 180 / M_PI;
    return tilt >= range[0] - 1e-9 && tilt <= range[1] + 1e-9;
}

/* Each slice across y is an image with rows along z. Its margin takes the wedge's streaks, which
 * would come round from the other side. */
static struct error *open_wedge(struct turner *turner, const struct kernel_site *site)
{
    const int *window = turner->problem->parts.window.size;
    struct shape shape = {{1, common_line_length(window[AXIS_Z] * 4 / 3),
                           common_line_length(window[AXIS_X] * 4 / 3)}};
    size_t size = shape_volume(shape);
    turner->wedge_gains = calloc(size, sizeof *turner->wedge_gains);
    if (!turner->wedge_gains)
        return error_out_of_memory();
    for (size_t i = 0; i < size; i++) {
        struct point at = shape_point(shape, i);
        bool is_kept = is_measured(turner->problem->tilt_range,
                                   frequency_at(at.at[AXIS_Y], shape.size[AXIS_Y]),
                                   frequency_at(at.at[AXIS_X], shape.size[AXIS_X]));
        turner->wedge_gains[i].re = is_kept ? 1 / (float)size : 0;
    }
    arena_reserve_constant(site->arena, &turner->gains, turner->wedge_gains,
                           size * sizeof *turner->wedge_gains);
    arena_reserve(site->arena, &turner->slices, site->stream_count,
                  turner->capacity * shape_rows(turner->problem->parts.window) *
                      (size_t)shape.size[AXIS_X] * sizeof(struct complex_float));
    return transform_open(&turner->wedge, shape, 2, false, site);
}

struct error *turner_open(struct turner *turner, const struct search_problem *problem,
                          size_t wanted, const struct kernel_site *site)
{
    size_t size = shape_volume(problem->parts.window), bytes = size * sizeof(double);
    size_t useful = size_max(BATCHES_OF_COPIES * site->backend->batch_points / size, MIN_COPIES);
    size_t most = size_clamp(site->spare_bytes / (4 * bytes), 1, useful);
    turner->problem = problem;
    turner->capacity = size_round_up(size_min(wanted, most), 2);
    arena_reserve_constant(site->arena, &turner->angles, problem->angles,
                           (size_t)problem->rotation_count * ANGLE_COUNT * sizeof(float));
    arena_reserve_constant(site->arena, &turner->weights, problem->weights,
                           (problem->weights_vary ? (size_t)problem->template_count : 1) * bytes);
    arena_reserve(site->arena, &turner->values, site->stream_count, turner->capacity * bytes);
    if (problem->weights_vary)
        arena_reserve(site->arena, &turner->turned_weights, site->stream_count,
                      turner->capacity * bytes);
    arena_reserve(site->arena, &turner->levels, site->stream_count,
                  turner->capacity * sizeof(struct copy_level));
    return problem->has_wedge ? open_wedge(turner, site) : NULL;
}

void turner_close(struct turner *turner)
{
    transform_close(&turner->wedge);
    free(turner->wedge_gains);
}

struct copies turner_run(struct queue queue, const struct turner *turner, struct copy_choice choice)
{
    const struct search_problem *problem = turner->problem;
    struct shape window = problem->parts.window;
    struct shape slice = {{1, window.size[AXIS_Z], window.size[AXIS_X]}};
    bool vary = problem->weights_vary;
    struct turn_call call = {
        choice,
        {window, block_at(&turner->values, queue.stream),
         vary ? block_at(&turner->turned_weights, queue.stream) : block_at(&turner->weights, 0),
         vary ? shape_volume(window) : 0, block_at(&turner->levels, queue.stream)},
        .angles = block_at(&turner->angles, 0),
        .weights = block_at(&turner->weights, 0),
        .template_count = problem->template_count,
        .rotation_count = problem->rotation_count,
        .has_bank_per_frame = problem->has_bank_per_frame,
        .slices = {block_at(&turner->slices, queue.stream), transform_slab(&turner->wedge, slice)},
    };
    queue.run->turn_copies(queue, &call, choice.count * row_shares(window));
    if (problem->has_wedge)
        transform_correlate(queue, &turner->wedge,
                            &(struct correlation){call.slices, slice, block_at(&turner->gains, 0),
                                                  1, choice.count * (size_t)window.size[AXIS_Y],
                                                  .to = call.slices, .kept = slice});
    queue.run->measure_copies(queue, &call, choice.count);
    return call.copies;
}

void correlate_kernels(struct queue queue, const struct meeting *meeting,
                       const struct kernel_choice *choice, enum kernel_kind kind, void *results)
{
    const struct transform *transform = meeting->transform;
    struct shape window = choice->copies.window;
    struct pack_call call = {*choice,
                             kind,
                             transform->is_double,
                             1 / (double)shape_volume(transform->shape),
                             {meeting->scratch, transform_slab(transform, window)}};
    size_t sets = choice->per_frame ? meeting->frame_count : 1;
    queue.run->pack_kernels(queue, &call, sets * choice->count * row_shares(window));
    transform_correlate(queue, transform,
                        &(struct correlation){
                            call.to, window, meeting->spectra, meeting->frame_count, choice->count,
                            .shares_from = !choice->per_frame, .slides_fields = true,
                            .to = {results, transform_slab(transform, meeting->kept)},
                            .kept = meeting->kept, .leaves_rows = kind == KERNEL_PAIR});
}
