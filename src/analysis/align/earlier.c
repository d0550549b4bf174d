/* --shifts: the model and the motion of an earlier result. Users edit them, to smooth them or to
 * drop a frame, so finite numbers count whatever the frame's status. */
#include <stdlib.h>

#include "analysis/align/align.h"

#define PIECE_VALUES MEBIBYTE

/* In pixels, of a position from its place on an even grid. */
#define GRID_TOLERANCE 0.01

static struct error *load(const struct align_plan *plan, const char *dataset, bool is_optional,
                          struct loaded_values *loaded)
{
    return plan->input->load_result(plan->input->context, plan->settings->shifts,
                                    (struct dataset_part){dataset, 0, SIZE_MAX, is_optional},
                                    loaded);
}

static struct error *refuse_shape(const struct align_plan *plan, const char *dataset)
{
    return error_refused("the %s of %s is not for these %zu frames of %d axes; see --axes", dataset,
                         plan->settings->shifts, plan->input->frame_count,
                         plan->input->frame.axis_count);
}

/* Leaves the grid without nodes unless the positions lie on an even one. */
static void take_grid(struct align_plan *plan, const struct loaded_values *position)
{
    size_t axes = (size_t)plan->input->frame.axis_count, stride = axes;
    const int *corner = plan->input->corner.at;
    struct node_grid grid = {{{1, 1, 1}}, {0, 0, 0}, {1, 1, 1}};
    for (size_t back = 0; back < axes; back++) {
        size_t axis = AXIS_X - back, side = position->last_extents[back + 1];
        if (side < 2 || side > LIMIT_IMAGE_SIDE || position->last_extents[0] != axes)
            return;
        const double *line = position->values + axes - 1 - back;
        grid.nodes.size[axis] = (int)side;
        grid.first[axis] = (float)(line[0] - corner[axis]);
        grid.spacing[axis] = (float)((line[(side - 1) * stride] - line[0]) / (double)(side - 1));
        stride *= side;
    }
    for (size_t i = 0; i < position->count; i++) {
        int axis = (int)(AXIS_COUNT - axes + i % axes);
        double place = node_place(&grid, axis, shape_point(grid.nodes, i / axes).at[axis]);
        if (stride != position->count || !(grid.spacing[axis] > 0) ||
            !(fabs(place + corner[axis] - position->values[i]) < GRID_TOLERANCE))
            return;
    }
    plan->grid = grid;
}

/* One from binned frames would move these by a part of what they need. */
static struct error *compare_shapes(const struct align_plan *plan)
{
    const struct analysis_input *input = plan->input;
    struct loaded_values mean = {0};
    struct error *error =
        input->read_result(input->context, plan->settings->shifts,
                           (struct dataset_part){"mean", .is_optional = true}, &mean);
    struct shape shape = {{1, 1, 1}};
    for (int back = 0; back < input->frame.axis_count; back++)
        shape.size[AXIS_X - back] = (int)size_min(mean.last_extents[back], INT32_MAX);
    if (!error && shape_volume(shape) && !mean.is_of_region && !shape_equal(shape, input->whole))
        warnings_add(
            input->warnings,
            "--shifts %s is from frames of %s, but these are %s; its shifts are applied as "
            "they are, in pixels",
            plan->settings->shifts, format_shape(shape, input->frame.axis_count).text,
            format_shape(input->whole, input->frame.axis_count).text);
    return error;
}

struct error *earlier_load_model(struct align_plan *plan)
{
    struct loaded_values model = {0}, position = {0};
    struct error *error = load(plan, "model", true, &model);
    double number = model.values ? model.values[0] : MODEL_TRANSLATION;
    if (!error && !(number >= MODEL_TRANSLATION && number <= MODEL_NONRIGID))
        error = error_refused("%s has the model %g, which this release does not know",
                              plan->settings->shifts, number);
    if (!error && plan->model != MODEL_TRANSLATION && plan->model != (enum model)number)
        error = error_refused("%s has another model, and brings its own; leave out --model",
                              plan->settings->shifts);
    plan->model = error ? MODEL_TRANSLATION : (enum model)number;
    if (plan->model == MODEL_NONRIGID)
        error = load(plan, "position", false, &position);
    if (position.values)
        take_grid(plan, &position);
    if (!error && plan->model == MODEL_NONRIGID && !field_floats(plan))
        error = error_refused("the positions of %s are not an even grid of %d axes; see --axes",
                              plan->settings->shifts, plan->input->frame.axis_count);
    free(model.values);
    free(position.values);
    return error;
}

static bool is_usable(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabs(values[i]) <= LIMIT_IMAGE_SIDE))
            return false;
    return true;
}

/* Returns false if it has no inverse, or its last row is not an affine map's. */
static bool take_matrix(const struct align_plan *plan, const double *matrix,
                        struct frame_shift *own)
{
    size_t axes = (size_t)plan->input->frame.axis_count, first = AXIS_COUNT - axes;
    for (size_t i = 0; i < axes; i++, matrix += axes + 1) {
        double shift = matrix[axes];
        for (size_t j = 0; j < axes; j++) {
            double gradient = matrix[j] - (i == j);
            own->gradient[first + i][first + j] = (float)gradient;
            shift += gradient * (plan->input->corner.at[first + j] +
                                 frame_centre(plan->input->frame.shape, (int)(first + j)));
        }
        own->shift[first + i] = (float)shift;
    }
    for (size_t j = 0; j <= axes; j++)
        if (fabs(matrix[j] - (j == axes)) > 1e-6)
            return false;
    struct affine_map map = map_of_frame(own);
    return fabs(matrix_determinant(&map.linear)) > 1e-9;
}

static void take_field(const struct align_plan *plan, const double *values, float *field)
{
    for (size_t i = 0; i < field_floats(plan); i++)
        field[i] = (float)values[i];
}

/* `own` has the earlier flags, which it keeps only if the numbers are of no use. */
static void take_motion(const struct align_plan *plan, const double *values, size_t count,
                        float *field, struct frame_shift *own)
{
    bool is_good = is_usable(values, count);
    if (is_good && has_matrix(plan->model)) {
        is_good = take_matrix(plan, values, own);
    } else if (is_good && plan->model == MODEL_NONRIGID) {
        take_field(plan, values, field);
        field_take_mean(plan, field, own->shift);
    } else {
        for (size_t i = 0; is_good && i < count; i++)
            own->shift[AXIS_COUNT - count + i] = (float)values[i];
    }
    own->status = is_good ? 0 : own->status;
}

static size_t frames_in_piece(size_t values_per_frame)
{
    return size_max(PIECE_VALUES / values_per_frame, 1);
}

/* All the fields of a long run might not fit into memory. */
static struct error *load_motion(struct align_plan *plan, const char *dataset, size_t each)
{
    const struct analysis_input *input = plan->input;
    float *field = calloc(each, sizeof *field);
    struct error *error = field ? NULL : error_out_of_memory();
    for (size_t first = 0; !error && first < input->frame_count; first += frames_in_piece(each)) {
        size_t count = size_min(frames_in_piece(each), input->frame_count - first);
        struct loaded_values piece = {0};
        error =
            input->load_result(input->context, plan->settings->shifts,
                               (struct dataset_part){dataset, first * each, count * each}, &piece);
        if (!error && piece.count != input->frame_count * each)
            error = refuse_shape(plan, dataset);
        for (size_t i = 0; !error && i < count; i++)
            take_motion(plan, piece.values + i * each, each, field, &plan->frame_shifts[first + i]);
        free(piece.values);
    }
    free(field);
    return error;
}

static struct frame_shift without_motion(double score, double status, const double *uncertainty,
                                         size_t axes)
{
    struct frame_shift own = {.score = fabs(score) <= 1 ? (float)score : NAN,
                              .status = status >= 1 && status <= UINT16_MAX ? (uint32_t)status
                                                                            : FLAG_OUT_OF_RANGE};
    for (size_t i = 0; i < axes; i++)
        own.uncertainty[AXIS_COUNT - axes + i] =
            uncertainty && is_usable(uncertainty + i, 1) ? (float)uncertainty[i] : NAN;
    return own;
}

struct error *earlier_load_shifts(struct align_plan *plan)
{
    static const char *const names[] = {"shift", "score", "status", "uncertainty"};
    size_t frames = plan->input->frame_count, axes = (size_t)plan->input->frame.axis_count;
    struct loaded_values loaded[ARRAY_LENGTH(names)] = {0};
    const struct loaded_values *shifts = &loaded[ALIGN_SHIFT], *scores = &loaded[ALIGN_SCORE],
                               *statuses = &loaded[ALIGN_STATUS],
                               *sigmas = &loaded[ALIGN_UNCERTAINTY];
    struct error *error = NULL;
    for (size_t i = 0; !error && i < ARRAY_LENGTH(names); i++)
        error = load(plan, names[i], i == ALIGN_UNCERTAINTY, &loaded[i]);
    if (!error && (scores->count != frames || statuses->count != frames))
        error = error_refused("%s has %zu frames, but the input has %zu; --frames chooses some",
                              plan->settings->shifts, statuses->count, frames);
    if (!error && (shifts->count != frames * axes || shifts->last_extents[0] != axes))
        error = error_refused("the shifts of %s are not for frames of %zu axes, which need a row "
                              "of %zu numbers for each frame; see --axes",
                              plan->settings->shifts, axes, axes);
    for (size_t i = 0; !error && i < frames; i++) {
        plan->frame_shifts[i] =
            without_motion(scores->values[i], statuses->values[i],
                           sigmas->count == shifts->count ? sigmas->values + i * axes : NULL, axes);
        if (plan->model == MODEL_TRANSLATION)
            take_motion(plan, shifts->values + i * axes, axes, NULL, &plan->frame_shifts[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        free(loaded[i].values);
    if (!error && has_matrix(plan->model))
        error = load_motion(plan, "matrix", (axes + 1) * (axes + 1));
    if (!error && plan->model == MODEL_NONRIGID)
        error = load_motion(plan, "local_shift", field_floats(plan));
    return error ? error : compare_shapes(plan);
}

/* `room` is for the piece in the output's type. */
static struct error *copy_piece(const struct align_plan *plan, const struct result_view *result,
                                size_t output, struct item_range frames, void *room)
{
    const struct analysis_input *input = plan->input;
    bool is_status = output == ALIGN_LOCAL_STATUS;
    size_t each = is_status ? shape_volume(plan->grid.nodes) : field_floats(plan);
    struct dataset_part part = {is_status ? "local_status" : "local_shift", frames.first * each,
                                frames.count * each, is_status};
    struct loaded_values piece = {0};
    struct error *error = input->read_result(input->context, plan->settings->shifts, part, &piece);
    bool is_there = piece.count == input->frame_count * each;
    if (!error && !is_there && !is_status)
        error = refuse_shape(plan, part.dataset);
    for (size_t i = 0; !error && i < part.most; i++)
        pixel_store(room, is_status ? PIXEL_U16 : PIXEL_F32, i, is_there ? piece.values[i] : 0);
    free(piece.values);
    return error ? error : result->write(result->context, output, frames.first, frames.count, room);
}

struct error *earlier_copy_fields(const struct align_plan *plan, const struct result_view *result)
{
    size_t most = frames_in_piece(field_floats(plan));
    float *room = calloc(most * field_floats(plan), sizeof *room);
    struct error *error = room ? NULL : error_out_of_memory();
    for (size_t first = 0; !error && first < result->item_count; first += most) {
        struct item_range frames = {first, size_min(most, result->item_count - first)};
        error = copy_piece(plan, result, ALIGN_LOCAL_SHIFT, frames, room);
        if (!error)
            error = copy_piece(plan, result, ALIGN_LOCAL_STATUS, frames, room);
    }
    free(room);
    return error_add_context(error, "--shifts");
}
