#include "tiles/transform.h"

struct error *transform_open(struct transform *transform, struct shape shape, int axis_count,
                             bool is_double, const struct kernel_site *site)
{
    *transform = (struct transform){site->backend, shape, AXIS_COUNT - axis_count, is_double};
    struct error *error = NULL;
    for (int axis = transform->slowest; !error && axis < AXIS_COUNT; axis++) {
        transform->lines[axis] = (struct line_plan){shape.size[axis], is_double};
        error = site->backend->open_lines(&transform->lines[axis], site);
    }
    return error;
}

void transform_close(struct transform *transform)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (transform->lines[axis].own)
            transform->backend->close_lines(&transform->lines[axis]);
}

static int sheet_axis(int axis)
{
    return axis == AXIS_Z ? AXIS_Y : AXIS_Z;
}

static int line_axis(int axis)
{
    return axis == AXIS_X ? AXIS_Y : AXIS_X;
}

static struct line_array lines_of(struct fields fields, int axis)
{
    const int *size = fields.storage.size;
    const size_t strides[] = {(size_t)size[AXIS_Y] * (size_t)size[AXIS_X], (size_t)size[AXIS_X], 1};
    return (struct line_array){fields.base, shape_volume(fields.storage), strides[sheet_axis(axis)],
                               strides[line_axis(axis)], strides[axis]};
}

/* In place, on the lines of `extent`, which then has `outputs` along the axis. */
static struct line_pass pass_along(enum line_mode mode, struct fields fields, size_t count,
                                   int axis, struct shape *extent, int outputs)
{
    struct line_pass pass = {
        mode,
        .sheets = extent->size[sheet_axis(axis)],
        .lines = extent->size[line_axis(axis)],
        .inputs = extent->size[axis],
        .outputs = outputs,
        .from = lines_of(fields, axis),
        .to = lines_of(fields, axis),
        .count = count,
        .group = 1,
    };
    extent->size[axis] = outputs;
    return pass;
}

/* Returns the extent that the fields then have. */
static struct shape go_forward(struct queue queue, const struct transform *transform,
                               struct fields fields, struct shape extent, size_t count,
                               int last_axis)
{
    for (int axis = AXIS_X; axis >= last_axis; axis--) {
        struct line_pass pass =
            pass_along(LINES_FORWARD, fields, count, axis, &extent, transform->shape.size[axis]);
        queue.run->transform_lines(queue, &transform->lines[axis], &pass);
    }
    return extent;
}

void transform_to_spectra(struct queue queue, const struct transform *transform,
                          struct fields fields, struct shape filled, size_t count)
{
    go_forward(queue, transform, fields, filled, count, transform->slowest);
}

void transform_correlate(struct queue queue, const struct transform *transform,
                         const struct correlation *call)
{
    int axis = transform->slowest;
    size_t count = call->spectrum_count * call->group;
    struct shape extent = go_forward(queue, transform, call->from, call->filled,
                                     call->shares_from ? call->group : count, axis + 1);
    struct line_pass pass = pass_along(LINES_FILTER, call->from, call->spectrum_count, axis,
                                       &extent, call->kept.size[axis]);
    pass.to = lines_of(call->to, axis);
    pass.group = call->group;
    pass.spectra = lines_of((struct fields){(void *)call->spectra, transform->shape}, axis);
    pass.shares_from = call->shares_from;
    pass.conjugates = call->slides_fields;
    queue.run->transform_lines(queue, &transform->lines[axis], &pass);

    while (++axis < AXIS_COUNT - call->leaves_rows) {
        pass = pass_along(LINES_BACKWARD, call->to, count, axis, &extent, call->kept.size[axis]);
        queue.run->transform_lines(queue, &transform->lines[axis], &pass);
    }
}
