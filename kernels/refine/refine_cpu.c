#include "base/fused.h"

#include "base/simd.h"
#include "common/bands.h"
#include "refine/scatter.h"

/* Rows of scratch: A and the reference, each filtered across the rows, and for the derivative by y
 * and by z. Then come one plane's part of those, and the taper along x. */
enum {
    ROW_A,
    ROW_A_Y,
    ROW_A_Z,
    ROW_R,
    ROW_R_Y,
    ROW_R_Z,
    ROW_PART,
    ROW_PART_Y,
    ROW_TAPER,
    ROW_COUNT
};

/* No power of two, or the sums would meet in the cache. */
enum { RUN = 176 };

struct refine_state {
    const struct registration_problem *problem;
    const struct kernel_site *site;
    struct block rows;              /* for each thread */
    struct block refinements, sums; /* for each stream */

    /* A, with its last bit set where w is 0: of volumes for each stream, or of an image's band for
     * each thread. */
    struct block weighted;
};

struct refine_work {
    const struct refine_state *state;
    struct registration call;
    struct refinement *refinements;
    size_t stream;
    double (*sums)[SUM_COUNT];
    const struct refine_arguments *arguments;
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
    size_t first_weighted_row;
    float *rows[ROW_COUNT];
};

SHARED_INLINE float *weighted_row(const struct refine_view *view, size_t row)
{
    return view->weighted + (ptrdiff_t)(row - view->first_weighted_row) * view->width;
}

/* Each row of scratch starts a line of the cache, and the spare line keeps them from meeting there.
 */
static size_t row_pitch(struct shape shape)
{
    enum { LINE = SIMD_LINE_BYTES / sizeof(float) };
    return size_round_up((size_t)shape.size[AXIS_X], LINE) + LINE;
}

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
    view.weighted = view.depth
                        ? (float *)block_at(&work->state->weighted, work->stream) + frame * pixels
                        : block_at(&work->state->weighted, (size_t)thread);
    for (size_t i = 0; i < ROW_COUNT; i++)
        view.rows[i] =
            (float *)block_at(&work->state->rows, (size_t)thread) + i * row_pitch(view.shape);
    for (int x = 0; !view.own->is_over && x < view.width; x++)
        view.rows[ROW_TAPER][x] = refine_taper(view.own, AXIS_X, x);
    return view;
}

static float row_taper(const struct refinement *own, struct point start)
{
    float along_z = refine_taper(own, AXIS_Z, start.at[AXIS_Z]);
    float along_y = refine_taper(own, AXIS_Y, start.at[AXIS_Y]);
    bool overlaps = along_z > 0 && along_y > 0 && own->first.at[AXIS_X] <= own->last.at[AXIS_X];
    return overlaps ? along_z * along_y : 0;
}

/* `depth` is the view's, as a constant. */
SHARED_INLINE void weigh_run(const struct refine_view *view, int depth, size_t row)
{
    const struct refinement own = *view->own;
    ptrdiff_t width = view->width, start = (ptrdiff_t)row * width;
    float taper = row_taper(&own, shape_row_start(view->shape, row));
    int first = taper > 0 ? own.first.at[AXIS_X] : 0, end = taper > 0 ? own.last.at[AXIS_X] + 1 : 0;
    float *out = weighted_row(view, row), *blurred = view->rows[ROW_A];
    for (int x = 0; x < first; x++)
        out[x] = with_hole_bit(0, true);
    for (int x = end; x < width; x++)
        out[x] = with_hole_bit(0, true);
    if (first == end)
        return;

    const float *frame = view->frame + start;
    for (int dz = -depth; dz <= depth; dz++) {
        const float *pixels = frame + dz * view->plane;
        float share = depth ? spline_blur(dz != 0, dz == 0, 0) : 1;
        bool is_first = dz == -depth;
#pragma omp simd
        for (int x = first - 1; x <= end; x++) {
            float part = share * spline_blur(pixels[x - width], pixels[x], pixels[x + width]);
            blurred[x] = is_first ? part : blurred[x] + part;
        }
    }
    const float *near = view->reference + start + view->lag + first;
    const float *far = near + depth * view->plane, *along_x = view->rows[ROW_TAPER];
#pragma omp simd
    for (int x = first; x < end; x++) {
        int i = x - first;
        uint32_t bits = float_bits(frame[x]) | float_bits(near[i]) | float_bits(near[i + 1]) |
                        float_bits(near[i + width]) | float_bits(near[i + width + 1]) |
                        float_bits(far[i]) | float_bits(far[i + 1]) | float_bits(far[i + width]) |
                        float_bits(far[i + width + 1]);
        float value = spline_blur(blurred[x - 1], blurred[x], blurred[x + 1]) - own.frame_mean;
        value *= taper * along_x[x];
        out[x] = with_hole_bit(bits & 1 ? 0 : value, bits & 1);
    }
}

SIMD_CLONES static void weigh_row(const struct refine_view *view, size_t row)
{
    if (view->depth)
        weigh_run(view, 1, row);
    else
        weigh_run(view, 0, row);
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

/* Fills the scratch rows for `count` pixels from `first`, and the taps on either side of them. */
SIMD_CLONES static void filter_across_rows(const struct refine_view *view, size_t row, int first,
                                           int count)
{
    const struct refinement own = *view->own;
    float *const *rows = view->rows;
    const float *weighted = weighted_row(view, row) + first - GRADIENT_REACH;
    const float *reference =
        view->reference + ((ptrdiff_t)row * view->width + first + view->lag - 1);
    int wide = count + GRADIENT_TAPS - 1, narrow = count + SPLINE_TAPS - 1;
    if (!view->depth) {
        filter_weighted(weighted, view->width, wide, rows[ROW_A], rows[ROW_A_Y]);
        filter_reference(&own, reference, view->width, narrow, rows[ROW_R], rows[ROW_R_Y]);
        return;
    }
    memset(rows[0], 0, ROW_PART * row_pitch(view->shape) * sizeof(float));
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

/* A band's sums, kept apart for each place in a run, so that no order of additions depends on the
 * width of the processor's vectors. */
struct run_sums {
    _Alignas(SIMD_LINE_BYTES) float at[SUM_COUNT][RUN];
};

/* `depth` is the view's, as a constant. */
SHARED_INLINE void sum_run(const struct refine_view *view, int depth, const float *weighted,
                           float taper, int first, int count, struct run_sums *sums)
{
    const struct refinement own = *view->own;
    const float *a = view->rows[ROW_A] + first, *a_y = view->rows[ROW_A_Y] + first;
    const float *r = view->rows[ROW_R] + first, *r_y = view->rows[ROW_R_Y] + first;
    const float *a_z = view->rows[ROW_A_Z] + first, *r_z = view->rows[ROW_R_Z] + first;
    const float *along_x = view->rows[ROW_TAPER] + own.first.at[AXIS_X] + first;
#pragma GCC ivdep
    for (int i = 0; i < count; i++) {
        float w = zero_at_hole(weighted[first + i], taper * along_x[i]);
        float value = bare(weighted[first + i]), b = w * dot_at(own.weights[AXIS_X], r + i);
        float gradient[] = {depth ? smooth_at(a_z + i) : 0, smooth_at(a_y + i),
                            gradient_slope(a[i], a[i + 1], a[i + 3], a[i + 4])};
        float slope[] = {depth ? w * dot_at(own.weights[AXIS_X], r_z + i) : 0,
                         w * dot_at(own.weights[AXIS_X], r_y + i),
                         w * dot_at(own.slopes[AXIS_X], r + i)};
        refine_add_terms(depth, w, value, b, gradient, slope, &sums->at[0][i], RUN);
    }
}

SIMD_CLONES static void sum_row(const struct refine_view *view, const float *weighted, float taper,
                                int count, struct run_sums *sums)
{
    for (int first = 0; first < count; first += RUN) {
        if (view->depth)
            sum_run(view, 1, weighted, taper, first, int_min(RUN, count - first), sums);
        else
            sum_run(view, 0, weighted, taper, first, int_min(RUN, count - first), sums);
    }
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
    if (view.own->is_over)
        return NULL;
    struct band band = band_at(shape, task % band_count(shape));
    /* An image's band needs few rows beyond its own, so it weighs them as it goes, in the cache. */
    if (!view.depth)
        view.first_weighted_row = band.first_row - size_min(band.first_row, GRADIENT_REACH);
    size_t weighed = view.depth ? shape_rows(shape) : view.first_weighted_row;
    int first = view.own->first.at[AXIS_X], count = view.own->last.at[AXIS_X] + 1 - first;
    struct run_sums sums = {0};
    for (size_t row = band.first_row; row < band.end_row; row++) {
        float taper = row_taper(view.own, shape_row_start(shape, row));
        if (taper <= 0)
            continue;
        for (; weighed <= row + GRADIENT_REACH && weighed < shape_rows(shape); weighed++)
            weigh_row(&view, weighed);
        filter_across_rows(&view, row, first, count);
        sum_row(&view, weighted_row(&view, row) + first, taper, count, &sums);
    }
    for (int i = 0; i < SUM_COUNT; i++) {
        work->sums[task][i] = 0;
        for (int place = 0; place < RUN; place++)
            work->sums[task][i] += sums.at[i][place];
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

SIMD_CLONES static struct error *publish_frame(void *context, size_t frame, int thread)
{
    (void)thread;
    const struct refine_work *work = context;
    const struct registration_problem *problem = work->state->problem;
    const struct refinement own = work->refinements[frame];
    int tiles = work->arguments->skips_uncertainty ? 0 : problem->tile_count;
    float scratch[SCATTER_ARRAYS * PADDED_VOLUME_TILE];
    float variances[MAX_NOISE_TILES][AXIS_COUNT];
    for (int i = 0; !own.frame_shift.status && i < tiles; i++) {
        if (problem->axis_count == 3)
            scatter_of_tile(3, problem, &work->call, frame, &own, &problem->tiles[i], scratch,
                            variances[i]);
        else
            scatter_of_tile(2, problem, &work->call, frame, &own, &problem->tiles[i], scratch,
                            variances[i]);
    }
    scatter_publish(problem, own.frame_shift, variances[0], tiles, frame,
                    &work->arguments->outputs);
    return NULL;
}

static struct error *open_refine(void *opaque, const void *problem, const struct kernel_site *site)
{
    struct refine_state *state = opaque;
    state->problem = problem;
    state->site = site;
    struct shape shape = state->problem->shape;
    size_t streams = site->stream_count, frames = site->capacity;
    arena_reserve(site->arena, &state->rows, (size_t)site->pool->computing,
                  ROW_COUNT * row_pitch(shape) * sizeof(float));
    arena_reserve(site->arena, &state->refinements, streams, frames * sizeof(struct refinement));
    if (state->problem->axis_count == 3)
        arena_reserve(site->arena, &state->weighted, streams,
                      frames * shape_volume(shape) * sizeof(float));
    else
        arena_reserve(site->arena, &state->weighted, (size_t)site->pool->computing,
                      size_min(band_rows(shape) + GRADIENT_TAPS - 1, shape_rows(shape)) *
                          (size_t)shape.size[AXIS_X] * sizeof(float));
    arena_reserve(site->arena, &state->sums, streams,
                  frames * band_count(shape) * SUM_COUNT * sizeof(double));
    return NULL;
}

static struct error *run_refine(void *opaque, size_t stream, const void *arguments)
{
    const struct refine_arguments *call = arguments;
    const struct refine_state *state = opaque;
    const struct registration_problem *problem = state->problem;
    struct refine_work work = {state,
                               call->registration,
                               block_at(&state->refinements, stream),
                               stream,
                               block_at(&state->sums, stream),
                               call};
    for (size_t frame = 0; frame < call->frame_count; frame++)
        refine_start(problem, &work.call, call->starts, frame, &work.refinements[frame]);
    size_t tasks = call->frame_count * band_count(problem->shape);
    struct error *error = NULL;
    int round = 0;
    do {
        if (problem->axis_count == 3)
            error = thread_pool_run(state->site->pool, weigh_band, &work, tasks);
        if (!error)
            error = thread_pool_run(state->site->pool, sum_band, &work, tasks);
    } while (!error && advance_frames(&work, call->frame_count, round++));
    return error ? error
                 : thread_pool_run(state->site->pool, publish_frame, &work, call->frame_count);
}

const struct kernel refine_cpu = {sizeof(struct refine_state), open_refine, run_refine};
