#include "base/simd.h"
#include "common/lanes.h"
#include "common/patch.h"
#include "subsets/subsets_math.h"

/* It has as many rows as the form has terms, or as are judged. */
struct scratch {
    struct patch patch;
    float rows[][PATCH_PIXELS];
};

struct subsets_state {
    const struct kernel_site *site;
    struct subset_form form;
    struct block scratch;
};

struct subsets_work {
    const struct subsets_state *state;
    const struct subsets_arguments *own;
};

/* One subset's. */
struct fitting {
    const struct subsets_arguments *own;
    struct subset_form form;
    size_t pair;
    struct point node;
    const float *first;
    struct scratch *scratch;
    struct subset subset;
};

/* A row of the patch. The arrays begin with the frames' first axis. */
struct patch_row {
    const float *first;
    ptrdiff_t strides[AXIS_COUNT];
    float offsets[AXIS_COUNT]; /* of its first pixel, from the subset's centre */
    size_t done;               /* pixels of the patch before it */
    int width;
};

/* Runs `statement` with `constant` as a compile-time copy of the form. */
#define WITH_FORM(form, constant, statement)                                                       \
    do {                                                                                           \
        if ((form).powers == AFFINE_POWERS(2)) {                                                   \
            const struct subset_form constant = {2, AFFINE_POWERS(2)};                             \
            statement;                                                                             \
        } else if ((form).powers == AFFINE_POWERS(3)) {                                            \
            const struct subset_form constant = {3, AFFINE_POWERS(3)};                             \
            statement;                                                                             \
        } else if ((form).axes == 2) {                                                             \
            const struct subset_form constant = {2, QUADRATIC_POWERS(2)};                          \
            statement;                                                                             \
        } else {                                                                                   \
            const struct subset_form constant = {3, QUADRATIC_POWERS(3)};                          \
            statement;                                                                             \
        }                                                                                          \
    } while (0)

SHARED_INLINE struct patch_row row_of(const struct fitting *fitting, int axes, size_t number)
{
    const struct subsets_arguments *own = fitting->own;
    struct box box = fitting->scratch->patch.box;
    struct shape region = own->region.shape;
    struct point start = point_add(box.corner, shape_row_start(box.shape, number));
    struct patch_row row = {
        fitting->first + shape_index(region, point_subtract(start, own->region.corner)),
        .done = number * (size_t)box.shape.size[AXIS_X], .width = box.shape.size[AXIS_X]};
    const ptrdiff_t strides[] = {(ptrdiff_t)region.size[AXIS_Y] * region.size[AXIS_X],
                                 region.size[AXIS_X], 1};
    struct point within = point_subtract(start, window_corner(&own->start.grid, fitting->node));
    UNROLLED
    for (int i = 0; i < axes; i++) {
        int axis = AXIS_COUNT - axes + i;
        row.strides[i] = strides[axis];
        row.offsets[i] =
            (float)within.at[axis] - (float)(own->start.grid.window.size[axis] - 1) / 2;
    }
    return row;
}

SHARED_INLINE void powers_at(struct subset_form form, const struct patch_row *row, int x,
                             float powers[MAX_POWERS])
{
    float offsets[AXIS_COUNT] = {row->offsets[0], row->offsets[1], row->offsets[2]};
    offsets[form.axes - 1] += (float)x;
    subset_powers(form, offsets, powers);
}

SHARED_INLINE void draw_row(const struct fitting *fitting, struct subset_form form, size_t number)
{
    const struct patch_row row = row_of(fitting, form.axes, number);
    for (int i = 0; i < form.axes; i++) {
        float *displacements =
            fitting->scratch->patch.displacements[AXIS_COUNT - form.axes + i] + row.done;
        float map[MAX_POWERS];
        memcpy(map, fitting->subset.map[i], sizeof map);
#pragma GCC ivdep
        for (int x = 0; x < row.width; x++) {
            float powers[MAX_POWERS];
            powers_at(form, &row, x, powers);
            displacements[x] = sum_of_powers(form, map, powers);
        }
    }
}

/* Leaves the plain slopes in the rows from `into`, `spacing` apart, and NaN in each sample that
 * does not count. */
SHARED_INLINE void find_slopes(const struct fitting *fitting, int axes, const struct patch_row *row,
                               int into, int spacing)
{
    const float *first = row->first;
    float *second = fitting->scratch->patch.samples + row->done;
    int width = row->width;
    for (int i = 0; i < axes; i++) {
        float *slopes = fitting->scratch->rows[into + i * spacing] + row->done;
        ptrdiff_t stride = row->strides[i];
#pragma omp simd
        for (int x = 0; x < width; x++)
            slopes[x] = subset_slope(first + x, stride);
        for (int x = 0; fitting->subset.has_scattered_holes && x < width; x++)
            slopes[x] = isnan(slopes[x]) ? subset_narrow_slope(first + x, stride) : slopes[x];
#pragma omp simd
        for (int x = 0; x < width; x++)
            second[x] = isnan(slopes[x] + first[x]) ? NAN : second[x];
    }
}

SHARED_INLINE void find_terms(const struct fitting *fitting, struct subset_form form, size_t number)
{
    const struct patch_row row = row_of(fitting, form.axes, number);
    find_slopes(fitting, form.axes, &row, TERM_SLOPES, form.powers);
    const float *second = fitting->scratch->patch.samples + row.done;
    float *terms = fitting->scratch->rows[0] + row.done;
    float first_mean = fitting->subset.means[0], second_mean = fitting->subset.means[1];
#pragma GCC ivdep
    for (int x = 0; x < row.width; x++) {
        uint32_t counts = 0 - (uint32_t)!isnan(second[x]);
        terms[TERM_ONE * PATCH_PIXELS + x] = float_masked(1, counts);
        terms[TERM_FIRST * PATCH_PIXELS + x] = float_masked(row.first[x] - first_mean, counts);
        terms[TERM_SECOND * PATCH_PIXELS + x] = float_masked(second[x] - second_mean, counts);
        float powers[MAX_POWERS];
        powers_at(form, &row, x, powers);
        UNROLLED
        for (int i = 0; i < form.axes; i++) {
            float *own = terms + (TERM_SLOPES + i * form.powers) * PATCH_PIXELS + x;
            float slope = float_masked(*own, counts);
            UNROLLED
            for (int k = 0; k < form.powers; k++)
                own[k * PATCH_PIXELS] = slope * powers[k];
        }
    }
}

SHARED_INLINE void judge_row(const struct fitting *fitting, struct subset_form form, size_t number)
{
    const struct patch_row row = row_of(fitting, form.axes, number);
    struct box box = fitting->scratch->patch.box;
    const struct window_grid *grid = &fitting->own->start.grid;
    struct point within = point_subtract(point_add(box.corner, shape_row_start(box.shape, number)),
                                         window_corner(grid, fitting->node));
    if ((within.at[AXIS_Z] / CELL_HEIGHT + within.at[AXIS_Y] / CELL_HEIGHT) %
        judged_spacing(grid->window))
        for (int x = 0; x < row.width; x++)
            fitting->scratch->patch.samples[row.done + (size_t)x] = NAN;
    find_slopes(fitting, form.axes, &row, 0, 1);
    const float *second = fitting->scratch->patch.samples + row.done;
    float *judged = fitting->scratch->rows[0] + row.done;
#pragma GCC ivdep
    for (int x = 0; x < row.width; x++) {
        float powers[MAX_POWERS], slopes[AXIS_COUNT], values[MAX_JUDGED];
        powers_at(form, &row, x, powers);
        UNROLLED
        for (int i = 0; i < form.axes; i++)
            slopes[i] = judged[i * PATCH_PIXELS + x];
        judge_pixel(&fitting->subset, form, row.first + x, row.strides, second[x], slopes, powers,
                    values);
        UNROLLED
        for (int k = 0; k < JUDGED_PULLS(form.axes) + form.axes; k++)
            judged[k * PATCH_PIXELS + x] = values[k];
    }
}

SIMD_CLONES static void sample_patch(const struct fitting *fitting, size_t index)
{
    const struct window_grid *grid = &fitting->own->start.grid;
    struct patch *patch = &fitting->scratch->patch;
    patch->box = patch_box((struct box){window_corner(grid, fitting->node), grid->window},
                           fitting->form.axes, index);
    for (size_t row = 0; row < shape_rows(patch->box.shape); row++)
        WITH_FORM(fitting->form, form, draw_row(fitting, form, row));
    patch_sample(patch, &fitting->own->source, 1, fitting->pair, 1);
}

SIMD_CLONES static void add_products(const struct fitting *fitting, double *sums)
{
    struct scratch *scratch = fitting->scratch;
    for (size_t row = 0; row < shape_rows(scratch->patch.box.shape); row++)
        WITH_FORM(fitting->form, form, find_terms(fitting, form, row));
    size_t count = shape_volume(scratch->patch.box.shape), padded = size_round_up(count, LANE_RUN);
    int terms = TERM_SLOPES + parameter_count(fitting->form);
    for (int term = 0; term < terms; term++)
        memset(scratch->rows[term] + count, 0, (padded - count) * sizeof(float));
    for (int later = 0; later < terms; later++)
        for (int earlier = 0; earlier <= later; earlier++) {
            lanes sum = {0};
            for (size_t i = 0; i < padded; i += LANE_RUN)
                lanes_add_products(&sum, scratch->rows[later] + i, scratch->rows[earlier] + i);
            sums[PRODUCT_INDEX(later, earlier)] += lanes_sum(&sum);
        }
}

/* A patch is a whole number of cells, but at the subset's far sides. */
SHARED_INLINE void add_cells(const struct scratch *scratch, int axes, struct point corner,
                             float *sums)
{
    struct shape shape = scratch->patch.box.shape;
    int width = shape.size[AXIS_X];
    float columns[AXIS_COUNT][WIDEST_PATCH] = {{0}};
    for (int z = corner.at[AXIS_Z];
         z < int_min(corner.at[AXIS_Z] + CELL_HEIGHT, shape.size[AXIS_Z]); z++)
        for (int y = corner.at[AXIS_Y];
             y < int_min(corner.at[AXIS_Y] + CELL_HEIGHT, shape.size[AXIS_Y]); y++)
            for (int i = 0; i < axes; i++) {
                const float *pulls =
                    scratch->rows[JUDGED_PULLS(axes) + i] + shape_index(shape, point_make(z, y, 0));
#pragma omp simd
                for (int x = 0; x < width; x++)
                    columns[i][x] += pulls[x];
            }
    for (int x = 0; x < width; x += CELL_WIDTH) {
        float pulls[AXIS_COUNT] = {0};
        for (int i = 0; i < axes; i++) {
            for (int k = 0; k < CELL_WIDTH; k++)
                pulls[i] += columns[i][x + k];
            for (int j = 0; j <= i; j++)
                sums[JUDGED_PULLS(axes) + PRODUCT_INDEX(i, j)] += pulls[i] * pulls[j];
        }
    }
}

SIMD_CLONES static void add_judged(const struct fitting *fitting, float *sums)
{
    const struct scratch *scratch = fitting->scratch;
    struct shape shape = scratch->patch.box.shape;
    for (size_t row = 0; row < shape_rows(shape); row++)
        WITH_FORM(fitting->form, form, judge_row(fitting, form, row));
    int count = (int)shape_volume(shape);
    for (int k = 0; k < JUDGED_PULLS(fitting->form.axes); k++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < count; i++)
            sum += scratch->rows[k][i];
        sums[k] += sum;
    }
    for (int z = 0; z < shape.size[AXIS_Z]; z += CELL_HEIGHT)
        for (int y = 0; y < shape.size[AXIS_Y]; y += CELL_HEIGHT)
            add_cells(scratch, fitting->form.axes, point_make(z, y, 0), sums);
}

static void fit_and_judge(struct fitting *fitting)
{
    struct subset *subset = &fitting->subset;
    struct subset_form form = fitting->form;
    size_t patches = patch_count(fitting->own->start.grid.window, form.axes);
    double sums[MAX_PRODUCTS];
    for (int round = 0; !subset->is_over; round++) {
        memset(sums, 0,
               (size_t)PRODUCT_INDEX(TERM_SLOPES + parameter_count(form), 0) * sizeof *sums);
        for (size_t i = 0; i < patches; i++) {
            sample_patch(fitting, i);
            add_products(fitting, sums);
        }
        subset_advance(fitting->own, form, fitting->pair, fitting->node, sums, round, subset);
    }
    if (subset->vector.status)
        return;
    for (int axis = 0; axis < form.axes; axis++)
        subset_find_influences(subset, form, axis, sums);
    float judged[MAX_JUDGED] = {0};
    for (size_t i = 0; i < patches; i++) {
        if (patches > 1)
            sample_patch(fitting, i);
        add_judged(fitting, judged);
    }
    subset_judge(subset, form, judged);
}

static struct error *fit_subset(void *context, size_t task, int thread)
{
    const struct subsets_work *work = context;
    const struct subsets_arguments *own = work->own;
    size_t pair = task / shape_volume(own->nodes.shape);
    struct point node = point_add(
        own->nodes.corner, shape_point(own->nodes.shape, task % shape_volume(own->nodes.shape)));
    if (!subset_is_due(own, pair, node))
        return NULL;
    struct fitting fitting = {own,
                              work->state->form,
                              pair,
                              node,
                              own->firsts + pair * shape_volume(own->region.shape),
                              block_at(&work->state->scratch, (size_t)thread)};
    subset_start(own, fitting.form.axes, fitting.first, pair, node, &fitting.subset);
    fit_and_judge(&fitting);
    subset_store(own, fitting.form.axes, pair, node, &fitting.subset);
    return NULL;
}

static struct error *open_subsets(void *opaque, const void *given, const struct kernel_site *site)
{
    const struct subsets_problem *problem = given;
    struct subsets_state *state = opaque;
    int axes = problem->frame.axis_count;
    state->site = site;
    state->form = (struct subset_form){axes, problem->is_quadratic ? QUADRATIC_POWERS(axes)
                                                                   : AFFINE_POWERS(axes)};
    int rows = int_max(TERM_SLOPES + parameter_count(state->form), JUDGED_PULLS(axes) + axes);
    arena_reserve(site->arena, &state->scratch, (size_t)site->pool->computing,
                  sizeof(struct scratch) + (size_t)rows * PATCH_PIXELS * sizeof(float));
    return NULL;
}

static struct error *run_subsets(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct subsets_arguments *own = arguments;
    struct subsets_work work = {opaque, own};
    if (own->attempt &&
        !gate_admits_any((struct pair_gate){own->proposals.latest, own->attempt}, own->pair_count))
        return NULL;
    return thread_pool_run(work.state->site->pool, fit_subset, &work,
                           own->pair_count * shape_volume(own->nodes.shape));
}

const struct kernel subsets_cpu = {sizeof(struct subsets_state), open_subsets, run_subsets};
