#include "base/simd.h"
#include "common/patch.h"
#include "deform/deform.h"

struct deform_state {
    const struct kernel_site *site;
    struct block patches;
};

struct deform_work {
    const struct deform_state *state;
    const struct deform_arguments *own;
    size_t patches; /* of one pair */
};

/* The nodes of a row of the grid that a patch's pixels depend on, and their weights. */
struct row_taps {
    int first_node, node_count;
    int nodes[WIDEST_PATCH][SPLINE_TAPS];
    float weights[SPLINE_TAPS][WIDEST_PATCH];
    int run_ends[WIDEST_PATCH]; /* the next pixel with other nodes */
};

/* Sums over z and y first, which leaves a spline along x. */
SHARED_INLINE void collapse_rows(const struct field *field, int axis_count, size_t pair,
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

/* Pixels between the same nodes go together. */
SHARED_INLINE void draw_row(const struct row_taps *along_x, float (*line)[AXIS_COUNT], int axis,
                            int width, float *row)
{
    for (int first = 0; first < width; first = along_x->run_ends[first]) {
        float values[SPLINE_TAPS];
        for (int i = 0; i < SPLINE_TAPS; i++)
            values[i] = line[along_x->nodes[first][i] - along_x->first_node][axis];
        const float(*weights)[WIDEST_PATCH] = along_x->weights;
        int end = along_x->run_ends[first];
#pragma omp simd
        for (int x = first; x < end; x++)
            row[x] = spline_dot(values, weights[0][x], weights[1][x], weights[2][x], weights[3][x]);
    }
}

SIMD_CLONES static void draw_field(const struct field *field, int axis_count, size_t pair,
                                   struct patch *patch)
{
    struct box box = patch->box;
    int width = box.shape.size[AXIS_X];
    if (!field->vectors) {
        memset(patch->displacements, 0, sizeof patch->displacements);
        return;
    }
    struct row_taps along_x = {0};
    for (int x = width - 1; x >= 0; x--) {
        struct field_taps taps =
            field_taps_at(&field->grid, AXIS_X, (float)(box.corner.at[AXIS_X] + x), false);
        for (int i = 0; i < SPLINE_TAPS; i++) {
            along_x.nodes[x][i] = taps.nodes[i];
            along_x.weights[i][x] = taps.weights[i];
        }
        bool goes_on = x + 1 < width && along_x.nodes[x + 1][1] == taps.nodes[1];
        along_x.run_ends[x] = goes_on ? along_x.run_ends[x + 1] : x + 1;
    }
    along_x.first_node = along_x.nodes[0][0];
    along_x.node_count = along_x.nodes[width - 1][SPLINE_TAPS - 1] + 1 - along_x.first_node;
    float line[WIDEST_PATCH + SPLINE_TAPS][AXIS_COUNT];
    for (size_t row = 0; row < shape_rows(box.shape); row++) {
        collapse_rows(field, axis_count, pair,
                      point_add(box.corner, shape_row_start(box.shape, row)), &along_x, line);
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
            draw_row(&along_x, line, axis, width, patch->displacements[axis] + row * (size_t)width);
    }
}

static struct error *deform_patch(void *context, size_t task, int thread)
{
    const struct deform_work *work = context;
    const struct deform_arguments *own = work->own;
    int axis_count = own->source.levels.frame.axis_count;
    size_t pair = task / work->patches;
    if (!gate_admits(own->gate, pair))
        return NULL;
    struct patch *patch = block_at(&work->state->patches, (size_t)thread);
    struct box box = patch->box = patch_box(own->region, axis_count, task % work->patches);
    if (!needs_pixels(own, pair, box, 0, 1))
        return NULL;
    int width = box.shape.size[AXIS_X];
    if (!own->only_copies)
        draw_field(&own->field, axis_count, pair, patch);
    for (int image = 0; image < own->image_count; image++) {
        float *out = own->images + (pair * (size_t)own->image_count + (size_t)image) *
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
            for (int x = 0; own->outline && x < width; x++)
                to[x] =
                    is_outside_outline(own, point_add(start, point_make(0, 0, x))) ? NAN : to[x];
        }
    }
    return NULL;
}

static struct error *open_deform(void *opaque, const void *problem, const struct kernel_site *site)
{
    (void)problem;
    struct deform_state *state = opaque;
    state->site = site;
    arena_reserve(site->arena, &state->patches, (size_t)site->pool->computing,
                  sizeof(struct patch));
    return NULL;
}

static struct error *run_deform(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct deform_arguments *own = arguments;
    struct deform_work work = {opaque, own,
                               patch_count(own->region.shape, own->source.levels.frame.axis_count)};
    if (!gate_admits_any(own->gate, own->pair_count))
        return NULL;
    return thread_pool_run(work.state->site->pool, deform_patch, &work,
                           own->pair_count * work.patches);
}

const struct kernel deform_cpu = {sizeof(struct deform_state), open_deform, run_deform};
