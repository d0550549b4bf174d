/* One pair at a time, with all threads on each of its steps. */
#include "base/simd.h"
#include "features/features_math.h"

/* The first, the second, and room to blur either in. */
enum { THUMBNAILS = 3 };

struct features_state {
    const struct features_problem *problem;
    const struct kernel_site *site;
    struct thumbnail thumbnail;
    struct spiral spiral;
    struct block searches, thumbnails;
};

struct features_work {
    const struct features_state *state;
    const struct features_arguments *own;
    size_t pair;
    int image;
    struct search *search;
    float *thumbnails[THUMBNAILS];
    int seed_count, seeds[SEEDS]; /* those that are described */
};

static struct error *bin_row(void *context, size_t y, int thread)
{
    (void)thread;
    const struct features_work *work = context;
    struct thumbnail thumbnail = work->state->thumbnail;
    int width = thumbnail.shape.size[AXIS_X];
    float *binned = work->thumbnails[work->image],
          *blurred = work->thumbnails[2] + y * (size_t)width;
    for (int x = 0; x < width; x++)
        WITH_WORKING_TYPE(work->state->problem->frame.type, type,
                          binned[y * (size_t)width + (size_t)x] =
                              bin_pixel(work->own, type, thumbnail, work->image, work->pair,
                                        point_make(0, (int)y, x)));
    for (int x = 0; x < width; x++)
        blurred[x] = blur_pixel(binned, thumbnail.shape, AXIS_X, (int)y, x);
    return NULL;
}

static struct error *blur_row(void *context, size_t y, int thread)
{
    (void)thread;
    const struct features_work *work = context;
    struct shape shape = work->state->thumbnail.shape;
    float *row = work->thumbnails[work->image] + y * (size_t)shape.size[AXIS_X];
    for (int x = 0; x < shape.size[AXIS_X]; x++)
        row[x] = blur_pixel(work->thumbnails[2], shape, AXIS_Y, (int)y, x);
    return NULL;
}

static struct error *make_thumbnail(struct features_work *work, int image)
{
    size_t rows = shape_rows(work->state->thumbnail.shape);
    work->image = image;
    struct error *error = thread_pool_run(work->state->site->pool, bin_row, work, rows);
    return error ? error : thread_pool_run(work->state->site->pool, blur_row, work, rows);
}

SIMD_CLONES static int best_view(const struct descriptor *views, const int16_t *own)
{
    int best = 0;
    for (int view = 0; view < VIEWS; view++) {
        int product = 0;
        for (int i = 0; i < DESCRIPTOR_SAMPLES; i++)
            product += (int16_t)views[view].values[i] * own[i];
        best = int_max(best, product * VIEWS + view);
    }
    return best;
}

static void keep_greatest(int64_t *greatest, int64_t key)
{
    if (!key)
        return;
#pragma omp critical(feature_matches)
    reduce_greatest(greatest, key);
}

static struct error *match_row(void *context, size_t y, int thread)
{
    (void)thread;
    const struct features_work *work = context;
    struct shape shape = work->state->thumbnail.shape;
    for (int x = 0; x < shape.size[AXIS_X]; x++) {
        int index = (int)y * shape.size[AXIS_X] + x;
        struct feature feature;
        struct descriptor descriptor;
        if (!is_feature(work->thumbnails[1], shape, (int)y, x) ||
            !describe(work->thumbnails[1], shape, &work->state->spiral, index, PLAIN_VIEW, &feature,
                      &descriptor))
            continue;
        int16_t wide[DESCRIPTOR_SAMPLES];
        for (int i = 0; i < DESCRIPTOR_SAMPLES; i++)
            wide[i] = (int16_t)descriptor.values[i];
        for (const int *seed = work->seeds; seed < work->seeds + work->seed_count; seed++)
            keep_greatest(&work->search->matches[*seed],
                          match_key(best_view(work->search->descriptors[*seed], wide), index));
    }
    return NULL;
}

static struct error *search_pair(struct features_work *work)
{
    const struct features_state *state = work->state;
    size_t doubts = 0;
    for (int seed = 0; seed < SEEDS; seed++)
        doubts += (size_t)choose_seed(state->problem, work->own, work->pair, seed, work->search);
    if (!wants_search(state->problem, doubts))
        return NULL;
    struct error *error = make_thumbnail(work, 0);
    work->seed_count = 0;
    for (int seed = 0; !error && seed < SEEDS; seed++) {
        bool is_described = false;
        for (int view = 0; view < VIEWS; view++)
            is_described |= describe_seed(state->problem, state->thumbnail, work->thumbnails[0],
                                          &state->spiral, seed, view, work->search);
        if (is_described)
            work->seeds[work->seed_count++] = seed;
    }
    if (!work->seed_count)
        return error;
    error = make_thumbnail(work, 1);
    if (!error)
        error =
            thread_pool_run(state->site->pool, match_row, work, shape_rows(state->thumbnail.shape));
    for (int seed = 0; !error && seed < SEEDS; seed++)
        propose_seed(state->problem, work->own, state->thumbnail, work->thumbnails[0],
                     work->thumbnails[1], &state->spiral, work->pair, seed, work->search);
    return error;
}

static struct error *open_features(void *opaque, const void *problem,
                                   const struct kernel_site *site)
{
    struct features_state *state = opaque;
    state->problem = problem;
    state->site = site;
    state->thumbnail = thumbnail_of(problem);
    spiral_make(&state->spiral);
    arena_reserve(site->arena, &state->searches, site->stream_count, sizeof(struct search));
    arena_reserve(site->arena, &state->thumbnails, site->stream_count,
                  THUMBNAILS * shape_volume(state->thumbnail.shape) * sizeof(float));
    return NULL;
}

static struct error *run_features(void *opaque, size_t stream, const void *arguments)
{
    const struct features_state *state = opaque;
    struct features_work work = {state, arguments, .search = block_at(&state->searches, stream)};
    for (size_t i = 0; i < THUMBNAILS; i++)
        work.thumbnails[i] = (float *)block_at(&state->thumbnails, stream) +
                             i * shape_volume(state->thumbnail.shape);
    struct error *error = NULL;
    for (; !error && work.pair < work.own->pair_count; work.pair++)
        error = gate_admits(work.own->gate, work.pair) ? search_pair(&work) : NULL;
    return error;
}

const struct kernel features_cpu = {sizeof(struct features_state), open_features, run_features};
