#include "base/simd.h"
#include "common/lanes.h"
#include "common/patch.h"
#include "subsets/subsets_math.h"

struct scratch {
    struct patch patch;
    float terms[MAX_TERMS][PATCH_PIXELS];
};

struct subsets_state {
    const struct kernel_site *site;
    struct block scratch;
};

struct subsets_work {
    const struct subsets_state *state;
    const struct subsets_arguments *own;
};

static void offsets_of(const struct window_grid *grid, struct point node, struct point at,
                       float offsets[AXIS_COUNT])
{
    struct point within = point_subtract(at, window_corner(grid, node));
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        offsets[axis] = (float)within.at[axis] - (float)(grid->window.size[axis] - 1) / 2;
}

SIMD_CLONES static void draw_map(const struct window_grid *grid, int axes, struct point node,
                                 const struct subset *subset, struct patch *patch)
{
    struct box box = patch->box;
    int width = box.shape.size[AXIS_X];
    for (size_t row = 0; row < shape_rows(box.shape); row++) {
        float offsets[AXIS_COUNT];
        offsets_of(grid, node, point_add(box.corner, shape_row_start(box.shape, row)), offsets);
        for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
            float start = subset_displacement(subset, axis, offsets),
                  slope = subset->gradient.of[axis][AXIS_X];
            float *displacements = patch->displacements[axis] + row * (size_t)width;
#pragma omp simd
            for (int x = 0; x < width; x++)
                displacements[x] = start + slope * (float)x;
        }
    }
}

/* For `width` pixels from `first` and the `done`th of the patch. */
SHARED_INLINE void find_terms(struct scratch *scratch, int axes, const struct subset *subset,
                              const float *first, struct shape region,
                              const float offsets[AXIS_COUNT], size_t done, int width)
{
    const ptrdiff_t strides[] = {(ptrdiff_t)region.size[AXIS_Y] * region.size[AXIS_X],
                                 region.size[AXIS_X], 1};
    const float *second = scratch->patch.samples + done;
    float *counts = scratch->terms[TERM_ONE] + done;
#pragma omp simd
    for (int x = 0; x < width; x++)
        counts[x] = first[x] + second[x];
    for (int i = 0; i < axes; i++) {
        float *slopes = scratch->terms[TERM_SLOPES + i * (axes + 1)] + done;
        ptrdiff_t stride = strides[AXIS_COUNT - axes + i];
#pragma omp simd
        for (int x = 0; x < width; x++)
            slopes[x] = subset_slope(first + x, stride);
        for (int x = 0; subset->has_scattered_holes && x < width; x++)
            slopes[x] = isnan(slopes[x]) ? subset_narrow_slope(first + x, stride) : slopes[x];
#pragma omp simd
        for (int x = 0; x < width; x++)
            counts[x] += slopes[x];
    }
    float *firsts = scratch->terms[TERM_FIRST] + done,
          *seconds = scratch->terms[TERM_SECOND] + done;
    float first_mean = subset->means[0], second_mean = subset->means[1];
#pragma omp simd
    for (int x = 0; x < width; x++) {
        firsts[x] = isnan(counts[x]) ? 0 : first[x] - first_mean;
        seconds[x] = isnan(counts[x]) ? 0 : second[x] - second_mean;
        counts[x] = isnan(counts[x]) ? 0.0F : 1.0F;
    }
    for (int i = 0; i < axes; i++) {
        float *slopes = scratch->terms[TERM_SLOPES + i * (axes + 1)] + done;
#pragma omp simd
        for (int x = 0; x < width; x++)
            slopes[x] = counts[x] > 0 ? slopes[x] : 0;
        for (int j = 0; j < axes; j++) {
            float *products = scratch->terms[TERM_SLOPES + i * (axes + 1) + 1 + j] + done;
            float start = offsets[AXIS_COUNT - axes + j], growth = j == axes - 1;
#pragma omp simd
            for (int x = 0; x < width; x++)
                products[x] = slopes[x] * (start + growth * (float)x);
        }
    }
}

SIMD_CLONES static void add_patch(const struct subsets_arguments *own, const float *first,
                                  struct point node, const struct subset *subset,
                                  struct scratch *scratch, double *sums)
{
    int axes = own->source.levels.frame.axis_count;
    struct box box = scratch->patch.box;
    int width = box.shape.size[AXIS_X];
    for (size_t row = 0; row < shape_rows(box.shape); row++) {
        struct point start = point_add(box.corner, shape_row_start(box.shape, row));
        float offsets[AXIS_COUNT];
        offsets_of(&own->start.grid, node, start, offsets);
        find_terms(scratch, axes, subset,
                   first +
                       shape_index(own->region.shape, point_subtract(start, own->region.corner)),
                   own->region.shape, offsets, row * (size_t)width, width);
    }
    size_t count = shape_volume(box.shape), padded = size_round_up(count, LANE_RUN);
    for (int term = 0; term < TERM_COUNT(axes); term++)
        memset(scratch->terms[term] + count, 0, (padded - count) * sizeof(float));
    for (int later = 0; later < TERM_COUNT(axes); later++)
        for (int earlier = 0; earlier <= later; earlier++) {
            lanes sum = {0};
            for (size_t i = 0; i < padded; i += LANE_RUN)
                lanes_add_products(&sum, scratch->terms[later] + i, scratch->terms[earlier] + i);
            sums[PRODUCT_INDEX(later, earlier)] += lanes_sum(&sum);
        }
}

static struct error *fit_subset(void *context, size_t task, int thread)
{
    const struct subsets_work *work = context;
    const struct subsets_arguments *own = work->own;
    const struct window_grid *grid = &own->start.grid;
    int axes = own->source.levels.frame.axis_count;
    size_t pair = task / shape_volume(own->nodes.shape);
    struct point node = point_add(
        own->nodes.corner, shape_point(own->nodes.shape, task % shape_volume(own->nodes.shape)));
    const float *first = own->firsts + pair * shape_volume(own->region.shape);
    struct scratch *scratch = block_at(&work->state->scratch, (size_t)thread);
    struct subset subset;
    subset_start(own, axes, first, pair, node, &subset);
    for (int round = 0; !subset.is_over; round++) {
        double sums[MAX_PRODUCTS] = {0};
        for (size_t i = 0; i < patch_count(grid->window, axes); i++) {
            scratch->patch.box =
                patch_box((struct box){window_corner(grid, node), grid->window}, axes, i);
            draw_map(grid, axes, node, &subset, &scratch->patch);
            patch_sample(&scratch->patch, &own->source, 1, pair, 1);
            add_patch(own, first, node, &subset, scratch, sums);
        }
        subset_advance(own, axes, pair, node, sums, round, &subset);
    }
    size_t index = pair * shape_volume(grid->nodes) + shape_index(grid->nodes, node);
    own->vectors[index] = subset.vector;
    own->gradients[index] = subset.gradient;
    return NULL;
}

static struct error *open_subsets(void *opaque, const void *problem, const struct kernel_site *site)
{
    (void)problem;
    struct subsets_state *state = opaque;
    state->site = site;
    arena_reserve(site->arena, &state->scratch, (size_t)site->pool->computing,
                  sizeof(struct scratch));
    return NULL;
}

static struct error *run_subsets(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct subsets_arguments *own = arguments;
    struct subsets_work work = {opaque, own};
    return thread_pool_run(work.state->site->pool, fit_subset, &work,
                           own->pair_count * shape_volume(own->nodes.shape));
}

const struct kernel subsets_cpu = {sizeof(struct subsets_state), open_subsets, run_subsets};
