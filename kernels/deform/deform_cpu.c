#include "common/patch.h"
#include "deform/deform.h"

enum { WIDEST_PATCH = 64 };

struct deform_state {
    const struct kernel_site *site;
    struct block patches;
};

struct deform_work {
    const struct deform_state *state;
    const struct deform_arguments *own;
    float *images;
    size_t patches; /* of one pair */
};

/* The nodes of a row of the grid that a patch's pixels depend on, and their weights. */
struct row_taps {
    int first_node, node_count;
    struct field_taps taps[WIDEST_PATCH];
};

/* Sums over z and y first, which leaves a spline along x. */
static void collapse_rows(const struct field *field, int axis_count, size_t pair,
                          struct point start, const struct row_taps *along_x,
                          float (*line)[AXIS_COUNT])
{
    struct field_taps by_z = field_taps_at(&field->grid, AXIS_Z, (float)start.at[AXIS_Z], false);
    struct field_taps by_y = field_taps_at(&field->grid, AXIS_Y, (float)start.at[AXIS_Y], false);
    memset(line, 0, (size_t)along_x->node_count * sizeof *line);
    for (int z = 0; z < (axis_count == 3 ? SPLINE_TAPS : 1); z++)
        for (int y = 0; y < SPLINE_TAPS; y++) {
            const struct vector *row =
                field->vectors + pair * field->stride +
                shape_index(field->grid.nodes,
                            point_make(by_z.nodes[z], by_y.nodes[y], along_x->first_node));
            float share = by_y.weights[y] * (axis_count == 3 ? by_z.weights[z] : 1);
            for (int i = 0; i < along_x->node_count; i++)
                for (int axis = 0; axis < AXIS_COUNT; axis++)
                    line[i][axis] += share * row[i].displacement[axis];
        }
}

static void draw_field(const struct field *field, int axis_count, size_t pair, struct patch *patch)
{
    struct box box = patch->box;
    int width = box.shape.size[AXIS_X];
    if (!field->vectors) {
        memset(patch->displacements, 0, sizeof patch->displacements);
        return;
    }
    struct row_taps along_x = {0};
    for (int x = 0; x < width; x++)
        along_x.taps[x] =
            field_taps_at(&field->grid, AXIS_X, (float)(box.corner.at[AXIS_X] + x), false);
    along_x.first_node = along_x.taps[0].nodes[0];
    along_x.node_count = along_x.taps[width - 1].nodes[SPLINE_TAPS - 1] + 1 - along_x.first_node;
    float line[WIDEST_PATCH + SPLINE_TAPS][AXIS_COUNT];
    for (size_t row = 0, i = 0; row < shape_rows(box.shape); row++) {
        collapse_rows(field, axis_count, pair,
                      point_add(box.corner, shape_row_start(box.shape, row)), &along_x, line);
        for (int x = 0; x < width; x++, i++) {
            const int *nodes = along_x.taps[x].nodes;
            int first = along_x.first_node;
            for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
                patch->displacements[axis][i] =
                    spline_dot(along_x.taps[x].weights, line[nodes[0] - first][axis],
                               line[nodes[1] - first][axis], line[nodes[2] - first][axis],
                               line[nodes[3] - first][axis]);
        }
    }
}

static struct error *deform_patch(void *context, size_t task, int thread)
{
    const struct deform_work *work = context;
    const struct deform_arguments *own = work->own;
    int axis_count = own->source.levels.frame.axis_count;
    size_t pair = task / work->patches;
    struct patch *patch = block_at(&work->state->patches, (size_t)thread);
    struct box box = patch->box = patch_box(own->region, axis_count, task % work->patches);
    int width = box.shape.size[AXIS_X];
    if (!own->only_copies)
        draw_field(&own->field, axis_count, pair, patch);
    for (int image = 0; image < own->image_count; image++) {
        float *out = work->images + (pair * (size_t)own->image_count + (size_t)image) *
                                        shape_volume(own->region.shape);
        if (!own->only_copies)
            patch_sample(patch, &own->source, image, pair, own->shares[image]);
        for (size_t row = 0; row < shape_rows(box.shape); row++) {
            struct point start = point_add(box.corner, shape_row_start(box.shape, row));
            float *to =
                out + shape_index(own->region.shape, point_subtract(start, own->region.corner));
            if (own->only_copies)
                pair_load_row(&own->source, image, pair, start, width, to);
            else
                memcpy(to, patch->samples + row * (size_t)width, (size_t)width * sizeof *to);
        }
    }
    return NULL;
}

static struct error *open_deform(void *opaque, const void *problem, const struct kernel_site *site)
{
    (void)problem;
    struct deform_state *state = opaque;
    state->site = site;
    arena_reserve(site->arena, &state->patches, (size_t)site->crew->size, sizeof(struct patch));
    return NULL;
}

static struct error *run_deform(void *opaque, const struct kernel_call *call)
{
    const struct deform_arguments *own = call->arguments;
    struct deform_work work = {opaque, own, call->outputs[0],
                               patch_count(own->region.shape, own->source.levels.frame.axis_count)};
    return crew_run(work.state->site->crew, deform_patch, &work, call->count * work.patches);
}

const struct kernel deform_cpu = {sizeof(struct deform_state), open_deform, run_deform};
