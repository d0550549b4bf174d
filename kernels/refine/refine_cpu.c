#include "base/simd.h"
#include "common/bands.h"
#include "common/lanes.h"
#include "refine/refine_math.h"

/* Rows of scratch: A and the reference, each filtered across the rows, and for the derivative by y
 * and by z. The rest are one plane's part of those. */
enum { ROW_A, ROW_A_Y, ROW_A_Z, ROW_R, ROW_R_Y, ROW_R_Z, ROW_PART, ROW_PART_Y, ROW_COUNT };

struct refine_state {
    const struct registration_problem *problem;
    const struct kernel_site *site;
    struct block rows;                        /* for each thread */
    struct block refinements, weighted, sums; /* for each stream */
};

struct refine_work {
    const struct refine_state *state;
    struct registration call;
    struct refinement *refinements;
    float *weighted; /* A, with its last bit set where w is 0 */
    double (*sums)[SUM_COUNT];
};

/* What a task needs of its frame. */
struct refine_view {
    struct shape shape;
    ptrdiff_t width, plane;
    int depth; /* 1 for a volume, or 0 */
    const struct refinement *own;
    const float *frame;
    const float *reference;
    ptrdiff_t lag; /* from a pixel of the frame to its cell in the reference */
    float *weighted;
    float *rows[ROW_COUNT];
};

static struct refine_view view_of(const struct refine_work *work, size_t frame, int thread)
{
    const struct registration_problem *problem = work->state->problem;
    size_t pixels = shape_volume(problem->shape);
    struct refine_view view = {problem->shape, problem->shape.size[AXIS_X]};
    view.plane = view.width * problem->shape.size[AXIS_Y];
    view.depth = problem->axis_count - 2;
    view.own = &work->refinements[frame];
    view.frame = work->call.frames + frame * pixels;
    view.reference = work->call.references + frame * work->call.reference_step * pixels;
    const int *cell = view.own->cell.at;
    view.lag = cell[AXIS_Z] * view.plane + cell[AXIS_Y] * view.width + cell[AXIS_X];
    view.weighted = work->weighted + frame * pixels;
    for (int i = 0; i < ROW_COUNT; i++)
        view.rows[i] = (float *)block_at(&work->state->rows, (size_t)thread) + i * view.width;
    return view;
}

static float row_taper(const struct refinement *own, struct point start)
{
    float along_z = refine_taper(own, AXIS_Z, start.at[AXIS_Z]);
    float along_y = refine_taper(own, AXIS_Y, start.at[AXIS_Y]);
    bool overlaps = along_z > 0 && along_y > 0 && own->first.at[AXIS_X] <= own->last.at[AXIS_X];
    return overlaps ? along_z * along_y : 0;
}

SIMD_CLONES static void weigh_row(const struct refine_view *view, size_t row)
{
    const struct refinement own = *view->own;
    ptrdiff_t width = view->width, start = (ptrdiff_t)row * width;
    float taper = row_taper(&own, shape_row_start(view->shape, row));
    int first = taper > 0 ? own.first.at[AXIS_X] : 0, end = taper > 0 ? own.last.at[AXIS_X] + 1 : 0;
    float *out = view->weighted + start, *blurred = view->rows[ROW_A];
    for (int x = 0; x < first; x++)
        out[x] = with_hole_bit(0, true);
    for (int x = end; x < width; x++)
        out[x] = with_hole_bit(0, true);
    if (first == end)
        return;

    const float *frame = view->frame + start;
    for (int dz = -view->depth; dz <= view->depth; dz++) {
        const float *pixels = frame + dz * view->plane;
        float share = view->depth ? spline_blur(dz != 0, dz == 0, 0) : 1;
        bool is_first = dz == -view->depth;
#pragma omp simd
        for (int x = first - 1; x <= end; x++) {
            float part = share * spline_blur(pixels[x - width], pixels[x], pixels[x + width]);
            blurred[x] = is_first ? part : blurred[x] + part;
        }
    }
    const float *near = view->reference + start + view->lag + first;
    const float *far = near + view->depth * view->plane;
#pragma omp simd
    for (int x = first; x < end; x++) {
        int i = x - first;
        uint32_t bits = float_bits(frame[x]) | float_bits(near[i]) | float_bits(near[i + 1]) |
                        float_bits(near[i + width]) | float_bits(near[i + width + 1]) |
                        float_bits(far[i]) | float_bits(far[i + 1]) | float_bits(far[i + width]) |
                        float_bits(far[i + width + 1]);
        float value = spline_blur(blurred[x - 1], blurred[x], blurred[x + 1]) - own.frame_mean;
        value *= taper * refine_taper(&own, AXIS_X, x);
        out[x] = with_hole_bit(bits & 1 ? 0 : value, bits & 1);
    }
}

/* The hole bit alone would be a subnormal number, which is slow. */
SHARED_INLINE float bare(float weighted)
{
    return with_hole_bit(weighted, false);
}

SHARED_INLINE void filter_weighted(const float *rows, ptrdiff_t width, int count, float *smooth,
                                   float *slope)
{
#pragma omp simd
    for (int x = 0; x < count; x++) {
        float a = bare(rows[x - 2 * width]), b = bare(rows[x - width]);
        float d = bare(rows[x + width]), e = bare(rows[x + 2 * width]);
        smooth[x] = gradient_smooth(a, b, bare(rows[x]), d, e);
        slope[x] = gradient_slope(a, b, d, e);
    }
}

SHARED_INLINE void filter_reference(const struct refinement *own, const float *rows,
                                    ptrdiff_t width, int count, float *value, float *slope)
{
#pragma omp simd
    for (int x = 0; x < count; x++) {
        float a = rows[x - width] - own->reference_mean, b = rows[x] - own->reference_mean;
        float c = rows[x + width] - own->reference_mean,
              d = rows[x + 2 * width] - own->reference_mean;
        value[x] = spline_dot(own->weights[AXIS_Y], a, b, c, d);
        slope[x] = spline_dot(own->slopes[AXIS_Y], a, b, c, d);
    }
}

/* Adds one plane's part to three rows from `target` on. */
SHARED_INLINE void add_plane(float *const *rows, int target, int count, float weight, float slope)
{
    float *value = rows[target], *by_y = rows[target + 1], *by_z = rows[target + 2];
    const float *part = rows[ROW_PART], *part_y = rows[ROW_PART_Y];
#pragma omp simd
    for (int x = 0; x < count; x++) {
        value[x] += weight * part[x];
        by_y[x] += weight * part_y[x];
        by_z[x] += slope * part[x];
    }
}

/* Fills the scratch rows for `count` pixels from `start`, and the taps on either side of them. */
SIMD_CLONES static void filter_across_rows(const struct refine_view *view, ptrdiff_t start,
                                           int count)
{
    const struct refinement own = *view->own;
    float *const *rows = view->rows;
    const float *weighted = view->weighted + start - GRADIENT_REACH;
    const float *reference = view->reference + (start + view->lag - 1);
    int wide = count + GRADIENT_TAPS - 1, narrow = count + SPLINE_TAPS - 1;
    if (!view->depth) {
        filter_weighted(weighted, view->width, wide, rows[ROW_A], rows[ROW_A_Y]);
        filter_reference(&own, reference, view->width, narrow, rows[ROW_R], rows[ROW_R_Y]);
        return;
    }
    memset(rows[0], 0, ROW_PART * (size_t)view->width * sizeof(float));
    for (int i = 0; i < GRADIENT_TAPS; i++) {
        filter_weighted(weighted + (i - GRADIENT_REACH) * view->plane, view->width, wide,
                        rows[ROW_PART], rows[ROW_PART_Y]);
        add_plane(rows, ROW_A, wide, gradient_smooth(i == 0, i == 1, i == 2, i == 3, i == 4),
                  gradient_slope(i == 0, i == 1, i == 3, i == 4));
    }
    for (int i = 0; i < SPLINE_TAPS; i++) {
        filter_reference(&own, reference + (i - 1) * view->plane, view->width, narrow,
                         rows[ROW_PART], rows[ROW_PART_Y]);
        add_plane(rows, ROW_R, narrow, own.weights[AXIS_Z][i], own.slopes[AXIS_Z][i]);
    }
}

SHARED_INLINE float smooth_at(const float *row)
{
    return gradient_smooth(row[0], row[1], row[2], row[3], row[4]);
}

SHARED_INLINE float dot_at(const float *weights, const float *row)
{
    return spline_dot(weights, row[0], row[1], row[2], row[3]);
}

/* Each pixel's terms, for a run short enough to stay in the first cache. */
struct terms {
    float w[LANE_RUN], a[LANE_RUN], b[LANE_RUN], gradient[AXIS_COUNT][LANE_RUN],
        slope[AXIS_COUNT][LANE_RUN];
};

SHARED_INLINE void find_terms(const struct refine_view *view, const float *weighted, float taper,
                              int first, int count, struct terms *terms)
{
    const struct refinement own = *view->own;
    const float *a = view->rows[ROW_A] + first, *a_y = view->rows[ROW_A_Y] + first;
    const float *r = view->rows[ROW_R] + first, *r_y = view->rows[ROW_R_Y] + first;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float w = taper * refine_taper(&own, AXIS_X, own.first.at[AXIS_X] + first + i);
        terms->w[i] = w = zero_at_hole(weighted[first + i], w);
        terms->a[i] = bare(weighted[first + i]);
        terms->b[i] = w * dot_at(own.weights[AXIS_X], r + i);
        terms->slope[AXIS_X][i] = w * dot_at(own.slopes[AXIS_X], r + i);
        terms->slope[AXIS_Y][i] = w * dot_at(own.weights[AXIS_X], r_y + i);
        terms->gradient[AXIS_X][i] = gradient_slope(a[i], a[i + 1], a[i + 3], a[i + 4]);
        terms->gradient[AXIS_Y][i] = smooth_at(a_y + i);
    }
    const float *a_z = view->rows[ROW_A_Z] + first, *r_z = view->rows[ROW_R_Z] + first;
#pragma omp simd
    for (int i = 0; i < count * view->depth; i++) {
        terms->slope[AXIS_Z][i] = terms->w[i] * dot_at(own.weights[AXIS_X], r_z + i);
        terms->gradient[AXIS_Z][i] = smooth_at(a_z + i);
    }
}

SIMD_CLONES static void sum_row(const struct refine_view *view, const float *weighted, float taper,
                                int count, double *sums)
{
    lanes own[SUM_COUNT] = {0};
    struct terms terms;
    for (int first = 0; first < count; first += LANE_RUN) {
        if (count - first < LANE_RUN)
            memset(&terms, 0, sizeof terms);
        find_terms(view, weighted, taper, first, int_min(LANE_RUN, count - first), &terms);
        lanes_add_products(&own[SUM_WW], terms.w, terms.w);
        lanes_add_products(&own[SUM_WA], terms.w, terms.a);
        lanes_add_products(&own[SUM_WB], terms.w, terms.b);
        lanes_add_products(&own[SUM_AA], terms.a, terms.a);
        lanes_add_products(&own[SUM_BB], terms.b, terms.b);
        lanes_add_products(&own[SUM_AB], terms.a, terms.b);
        for (int axis = AXIS_Y - view->depth; axis < AXIS_COUNT; axis++) {
            lanes_add_products(&own[SUM_WD + axis], terms.w, terms.gradient[axis]);
            lanes_add_products(&own[SUM_BD + axis], terms.b, terms.gradient[axis]);
            lanes_add_products(&own[SUM_W_SLOPE + axis], terms.w, terms.slope[axis]);
            for (int other = AXIS_Y - view->depth; other < AXIS_COUNT; other++)
                lanes_add_products(&own[SUM_D_SLOPE + AXIS_COUNT * axis + other],
                                   terms.gradient[axis], terms.slope[other]);
        }
    }
    for (int i = 0; i < SUM_COUNT; i++)
        sums[i] += lanes_sum(&own[i]);
}

static struct error *weigh_band(void *context, size_t task, int thread)
{
    const struct refine_work *work = context;
    struct shape shape = work->state->problem->shape;
    struct refine_view view = view_of(work, task / band_count(shape), thread);
    struct band band = band_at(shape, task % band_count(shape));
    for (size_t row = band.first_row; !view.own->is_over && row < band.end_row; row++)
        weigh_row(&view, row);
    return NULL;
}

static struct error *sum_band(void *context, size_t task, int thread)
{
    const struct refine_work *work = context;
    struct shape shape = work->state->problem->shape;
    struct refine_view view = view_of(work, task / band_count(shape), thread);
    struct band band = band_at(shape, task % band_count(shape));
    int first = view.own->first.at[AXIS_X], count = view.own->last.at[AXIS_X] + 1 - first;
    double *sums = memset(work->sums[task], 0, sizeof *work->sums);
    for (size_t row = band.first_row; !view.own->is_over && row < band.end_row; row++) {
        float taper = row_taper(view.own, shape_row_start(shape, row));
        if (taper <= 0)
            continue;
        ptrdiff_t start = (ptrdiff_t)row * view.width + first;
        filter_across_rows(&view, start, count);
        sum_row(&view, view.weighted + start, taper, count, sums);
    }
    return NULL;
}

/* Returns whether any frame needs another round. */
static bool advance_frames(const struct refine_work *work, size_t count, int round)
{
    const struct registration_problem *problem = work->state->problem;
    size_t bands = band_count(problem->shape);
    bool goes_on = false;
    for (size_t frame = 0; frame < count; frame++) {
        struct refinement *own = &work->refinements[frame];
        if (own->is_over)
            continue;
        double sums[SUM_COUNT] = {0};
        for (size_t band = 0; band < bands; band++)
            for (int i = 0; i < SUM_COUNT; i++)
                sums[i] += work->sums[frame * bands + band][i];
        refine_advance(problem, &work->call, sums, round, own);
        goes_on |= !own->is_over;
    }
    return goes_on;
}

static struct error *open_refine(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct refine_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct shape shape = state->problem->shape;
    size_t streams = site->stream_count, frames = site->capacity;
    arena_reserve(site->arena, &state->rows, (size_t)site->crew->size,
                  ROW_COUNT * (size_t)shape.size[AXIS_X] * sizeof(float));
    arena_reserve(site->arena, &state->refinements, streams, frames * sizeof(struct refinement));
    arena_reserve(site->arena, &state->weighted, streams,
                  frames * shape_volume(shape) * sizeof(float));
    arena_reserve(site->arena, &state->sums, streams,
                  frames * band_count(shape) * SUM_COUNT * sizeof(double));
    return NULL;
}

static struct error *run_refine(void *opaque, const struct kernel_call *call)
{
    const struct refine_state *state = opaque;
    const struct registration_problem *problem = state->problem;
    struct refine_work work = {
        state, registration_of(problem, call), block_at(&state->refinements, call->stream),
        block_at(&state->weighted, call->stream), block_at(&state->sums, call->stream)};
    for (size_t frame = 0; frame < call->count; frame++)
        refine_start(problem, &work.call, call->extras[EXTRA_STARTS], frame,
                     &work.refinements[frame]);
    size_t tasks = call->count * band_count(problem->shape);
    struct error *error = NULL;
    int round = 0;
    do {
        error = crew_run(state->site->crew, weigh_band, &work, tasks);
        if (!error)
            error = crew_run(state->site->crew, sum_band, &work, tasks);
    } while (!error && advance_frames(&work, call->count, round++));
    for (size_t frame = 0; frame < call->count; frame++)
        refine_publish(problem->axis_count, work.refinements[frame].placing, frame, call->outputs);
    return error;
}

const struct kernel refine_cpu = {sizeof(struct refine_state), open_refine, run_refine};
