/* The features stage, less its loops. */
#ifndef SLABCORR_KERNELS_FEATURES_MATH_H
#define SLABCORR_KERNELS_FEATURES_MATH_H

#include "common/reduce.h"
#include "features/features.h"

enum { SEEDS = 128, VIEWS = 32, DESCRIPTOR_SAMPLES = 64 };
enum { THUMBNAIL_PIXELS = 1 << 20, WINDOW_BINS = 16 };

/* In the thumbnail's pixels. */
enum { SEED_REACH = 5 };
#define DESCRIPTOR_RADIUS 9.0F

/* So that an element has room for four standard deviations. */
#define DESCRIPTOR_LENGTH 254.0F

#define LEAST_SIMILARITY 0.8F

/* In clean units. A bare background has only noise to describe. */
#define LEAST_FEATURE_CONTRAST 0.03F

/* A pair is searched if so many of its subsets are in doubt. */
enum { LEAST_DOUBTS = 4, SUBSETS_FOR_A_DOUBT = 200 };

/* In the sampled image's coordinates, for (y, x). */
struct feature {
    float place[2];
    float axes[2][2]; /* take the descriptor's offsets to the image's */
};

struct descriptor {
    int8_t values[DESCRIPTOR_SAMPLES];
};

/* One pair's scratch. Its thumbnails are apart. */
struct search {
    struct descriptor descriptors[SEEDS][VIEWS]; /* zeroed if there is nothing to describe */
    int64_t matches[SEEDS];                      /* the greatest of match_key */
    int32_t nodes[SEEDS];                        /* -1 if there is none */
    int32_t is_wanted, padding[3];
};

struct thumbnail {
    int binning;
    struct shape shape;
};

SHARED_INLINE struct thumbnail thumbnail_of(const struct features_problem *problem)
{
    const int *window = problem->grid.window.size, *frame = problem->frame.shape.size;
    struct thumbnail own = {
        int_max((int_min(window[AXIS_Y], window[AXIS_X]) + WINDOW_BINS / 2) / WINDOW_BINS, 1),
        {{1, 1, 1}}};
    for (;; own.binning++) {
        own.shape.size[AXIS_Y] = int_divide_up(frame[AXIS_Y], own.binning);
        own.shape.size[AXIS_X] = int_divide_up(frame[AXIS_X], own.binning);
        if (shape_volume(own.shape) <= THUMBNAIL_PIXELS)
            return own;
    }
}

/* Each seed has its own share of the nodes, scattered over the grid, and takes the first that is in
 * doubt. Returns how many are. */
SHARED_INLINE int choose_seed(const struct features_problem *problem,
                              const struct features_arguments *own, size_t pair, int seed,
                              struct search *search)
{
    const uint64_t prime = 2654435761U;
    size_t count = shape_volume(problem->grid.nodes), stride = SEEDS * prime % count;
    size_t node = (size_t)(seed + own->attempt) * prime % count;
    int doubts = 0, chosen = -1;
    for (size_t i = (size_t)seed; i < count;
         i += SEEDS, node += stride - (node + stride >= count ? count : 0)) {
        const struct vector *vector = own->vectors + pair * count + node;
        const struct proposal *proposal = own->proposals.of_nodes + pair * count + node;
        bool is_settled = vector->status & (FLAG_MASKED | FLAG_BLANK) ||
                          (vector->status == FLAG_OUT_OF_RANGE && proposal->taken);
        bool is_doubtful =
            !is_convincing(vector) ||
            (may_have_slipped(vector, proposal) &&
             (own->is_first || is_like_twins(own->proposals.twins[pair], count, vector)));
        if (!is_settled && is_doubtful && doubts++ == 0)
            chosen = (int)node;
    }
    search->nodes[seed] = chosen;
    search->matches[seed] = 0;
    return doubts;
}

SHARED_INLINE bool wants_search(const struct features_problem *problem, size_t doubts)
{
    size_t count = shape_volume(problem->grid.nodes);
    return doubts >= size_max(size_min(count, LEAST_DOUBTS), count / SUBSETS_FOR_A_DOUBT);
}

SHARED_INLINE float bin_pixel(const struct features_arguments *own, enum pixel_type type,
                              struct thumbnail thumbnail, int image, size_t pair, struct point bin)
{
    struct shape frame = own->source.levels.frame.shape;
    float sum = 0, count = 0;
    for (int y = bin.at[AXIS_Y] * thumbnail.binning; y < (bin.at[AXIS_Y] + 1) * thumbnail.binning;
         y++)
        for (int x = bin.at[AXIS_X] * thumbnail.binning;
             x < (bin.at[AXIS_X] + 1) * thumbnail.binning; x++) {
            struct point at = point_make(0, y, x);
            if (image == 0 && own->origin.vectors) {
                if (!shape_contains(frame, at) ||
                    (own->outline && own->outline[shape_index(frame, at)]))
                    continue;
                float place[] = {0, (float)y, (float)x}, moved[AXIS_COUNT];
                field_at(&own->origin, 2, pair, place, AXIS_COUNT, moved);
                at = point_add(at, point_make(0, (int)rintf(sample_bound(moved[AXIS_Y])),
                                              (int)rintf(sample_bound(moved[AXIS_X]))));
            }
            float value = pair_pixel(&own->source, type, image, pair, at);
            sum += isnan(value) ? 0 : value;
            count += isnan(value) ? 0.0F : 1.0F;
        }
    return sum / count;
}

SHARED_INLINE float thumbnail_at(const float *pixels, struct shape shape, int y, int x)
{
    return shape_contains(shape, point_make(0, y, x)) ? pixels[y * shape.size[AXIS_X] + x] : NAN;
}

/* Of five values in a line, by 1 4 6 4 1. One that is NaN is taken as the middle one. */
SHARED_INLINE float blur_five(float a, float b, float middle, float c, float d)
{
    return ((isnan(a) ? middle : a) + (isnan(d) ? middle : d) +
            4 * ((isnan(b) ? middle : b) + (isnan(c) ? middle : c)) + 6 * middle) /
           16;
}

SHARED_INLINE float blur_pixel(const float *pixels, struct shape shape, int axis, int y, int x)
{
    int down = axis == AXIS_Y, right = axis == AXIS_X;
    return blur_five(thumbnail_at(pixels, shape, y - 2 * down, x - 2 * right),
                     thumbnail_at(pixels, shape, y - down, x - right),
                     thumbnail_at(pixels, shape, y, x),
                     thumbnail_at(pixels, shape, y + down, x + right),
                     thumbnail_at(pixels, shape, y + 2 * down, x + 2 * right));
}

SHARED_INLINE bool is_feature(const float *pixels, struct shape shape, int y, int x)
{
    int width = shape.size[AXIS_X];
    if (y < 1 || x < 1 || y > shape.size[AXIS_Y] - 2 || x > width - 2)
        return false;
    const float *at = pixels + (ptrdiff_t)y * width + x;
    float sign = *at > at[-1] ? 1.0F : -1.0F;
    for (int i = 0; i < 9; i++)
        if (i != 4 && !(sign * (*at - at[(i / 3 - 1) * width + i % 3 - 1]) > 0))
            return false;
    return true;
}

/* What the first image is sampled through, to look as the second would: the inverse of a stretch.
 * Together they come within a tenth of any from -15% to +45% along each of two axes. */
SHARED_INLINE void view_axes(int view, float axes[2][2])
{
    float growth = -0.12F + 0.12F * (float)view, squeeze = 0, angle = 0;
    if (view >= 23) {
        growth = 0.1F;
        squeeze = 0.23F;
        angle = (float)(view - 23) / 9;
    } else if (view >= 5) {
        int size = (view - 5) / 6;
        growth = -0.02F + 0.12F * (float)size;
        squeeze = 0.12F;
        angle = ((float)((view - 5) % 6) + 0.5F * (float)size) / 6;
    }
    float even = expf(-growth) * coshf(squeeze), odd = expf(-growth) * sinhf(squeeze);
    axes[0][0] = even + odd * cosf(2 * (float)M_PI * angle);
    axes[1][1] = 2 * even - axes[0][0];
    axes[0][1] = axes[1][0] = odd * sinf(2 * (float)M_PI * angle);
}

/* Points of equal area in a disc, by the golden angle. */
struct spiral {
    float offsets[DESCRIPTOR_SAMPLES][2];
};

static inline void spiral_make(struct spiral *spiral)
{
    for (int i = 0; i < DESCRIPTOR_SAMPLES; i++) {
        double radius = DESCRIPTOR_RADIUS * sqrt((i + 0.5) / DESCRIPTOR_SAMPLES),
               angle = i * M_PI * (3 - sqrt(5.0));
        spiral->offsets[i][0] = (float)(radius * sin(angle));
        spiral->offsets[i][1] = (float)(radius * cos(angle));
    }
}

/* Less their mean, and 0 where there is none. Returns the sum of their squares, or 0 if over a
 * quarter are missing. */
SHARED_INLINE float sample_spiral(const float *pixels, struct shape shape,
                                  const struct spiral *spiral, const struct feature *feature,
                                  float samples[DESCRIPTOR_SAMPLES])
{
    float sum = 0, count = 0, squares = 0;
    for (int i = 0; i < DESCRIPTOR_SAMPLES; i++) {
        const float *offset = spiral->offsets[i];
        float y =
            feature->place[0] + feature->axes[0][0] * offset[0] + feature->axes[0][1] * offset[1];
        float x =
            feature->place[1] + feature->axes[1][0] * offset[0] + feature->axes[1][1] * offset[1];
        samples[i] = NAN;
        if (!(y >= 0 && x >= 0 && y < (float)(shape.size[AXIS_Y] - 1) &&
              x < (float)(shape.size[AXIS_X] - 1)))
            continue;
        const float *upper = pixels + (ptrdiff_t)y * shape.size[AXIS_X] + (int)x,
                    *lower = upper + shape.size[AXIS_X];
        float down = y - (float)(int)y, right = x - (float)(int)x;
        samples[i] = (1 - down) * (upper[0] + right * (upper[1] - upper[0])) +
                     down * (lower[0] + right * (lower[1] - lower[0]));
        sum += isnan(samples[i]) ? 0 : samples[i];
        count += isnan(samples[i]) ? 0.0F : 1.0F;
    }
    for (int i = 0; i < DESCRIPTOR_SAMPLES; i++) {
        samples[i] = isnan(samples[i]) ? 0 : samples[i] - sum / count;
        squares += samples[i] * samples[i];
    }
    return 4 * count >= 3 * DESCRIPTOR_SAMPLES ? squares : 0;
}

/* Of the feature at a pixel, under a view. Returns whether there is enough to describe. */
SHARED_INLINE bool describe(const float *pixels, struct shape shape, const struct spiral *spiral,
                            int index, int view, struct feature *feature,
                            struct descriptor *descriptor)
{
    const float *at = pixels + index;
    for (int i = 0; i < 2; i++) {
        int stride = i ? 1 : shape.size[AXIS_X],
            whole = i ? index % shape.size[AXIS_X] : index / stride;
        feature->place[i] = (float)whole + (at[stride] - at[-stride]) /
                                               (2 * ((*at - at[stride]) + (*at - at[-stride])));
    }
    view_axes(view, feature->axes);
    float samples[DESCRIPTOR_SAMPLES], down = 0, right = 0;
    float least = DESCRIPTOR_SAMPLES * LEAST_FEATURE_CONTRAST * LEAST_FEATURE_CONTRAST;
    if (!(sample_spiral(pixels, shape, spiral, feature, samples) > least))
        return false;
    for (int i = 0; i < DESCRIPTOR_SAMPLES; i++) {
        float weighted = samples[i] * (float)(DESCRIPTOR_SAMPLES - i);
        down += weighted * spiral->offsets[i][0];
        right += weighted * spiral->offsets[i][1];
    }
    float length = sqrtf(down * down + right * right);
    for (int i = 0; i < 2; i++) {
        float *row = feature->axes[i], first = row[0];
        row[0] = (first * right - row[1] * down) / length;
        row[1] = (first * down + row[1] * right) / length;
    }
    float squares = sample_spiral(pixels, shape, spiral, feature, samples);
    for (int i = 0; squares > least && i < DESCRIPTOR_SAMPLES; i++)
        descriptor->values[i] = (int8_t)rintf(
            float_min(float_max(samples[i] * (DESCRIPTOR_LENGTH / sqrtf(squares)), -127), 127));
    return squares > least;
}

/* The view that changes nothing. */
enum { PLAIN_VIEW = 1 };

/* The pixel of the feature that is nearest to a node, or -1. */
SHARED_INLINE int seed_feature(const struct features_problem *problem, struct thumbnail thumbnail,
                               const float *first, int node)
{
    struct point at = shape_point(problem->grid.nodes, (size_t)node);
    int y = (int)window_centre(&problem->grid, AXIS_Y, at.at[AXIS_Y]) / thumbnail.binning,
        x = (int)window_centre(&problem->grid, AXIS_X, at.at[AXIS_X]) / thumbnail.binning;
    int nearest = -1, least = INT32_MAX;
    for (int down = -SEED_REACH; down <= SEED_REACH; down++)
        for (int right = -SEED_REACH; right <= SEED_REACH; right++)
            if (down * down + right * right < least &&
                is_feature(first, thumbnail.shape, y + down, x + right)) {
                least = down * down + right * right;
                nearest = (y + down) * thumbnail.shape.size[AXIS_X] + x + right;
            }
    return nearest;
}

/* Returns whether there is anything to describe. */
SHARED_INLINE bool describe_seed(const struct features_problem *problem, struct thumbnail thumbnail,
                                 const float *first, const struct spiral *spiral, int seed,
                                 int view, struct search *search)
{
    struct descriptor *descriptor = &search->descriptors[seed][view];
    struct feature feature;
    memset(descriptor, 0, sizeof *descriptor);
    int index =
        search->nodes[seed] < 0 ? -1 : seed_feature(problem, thumbnail, first, search->nodes[seed]);
    return index >= 0 &&
           describe(first, thumbnail.shape, spiral, index, view, &feature, descriptor);
}

/* `best` is the greatest over a seed's views of the product times VIEWS, plus the view. */
SHARED_INLINE int64_t match_key(int best, int index)
{
    bool is_similar =
        (float)best >= LEAST_SIMILARITY * DESCRIPTOR_LENGTH * DESCRIPTOR_LENGTH * VIEWS;
    return is_similar ? (int64_t)best << 32 | index : 0;
}

SHARED_INLINE void propose_seed(const struct features_problem *problem,
                                const struct features_arguments *own, struct thumbnail thumbnail,
                                const float *first, const float *second,
                                const struct spiral *spiral, size_t pair, int seed,
                                const struct search *search)
{
    int64_t match = search->matches[seed];
    struct feature from, to;
    struct descriptor unused;
    int node = search->nodes[seed];
    if (!match ||
        !describe(first, thumbnail.shape, spiral, seed_feature(problem, thumbnail, first, node),
                  (int)(match >> 32) % VIEWS, &from, &unused) ||
        !describe(second, thumbnail.shape, spiral, (int)(uint32_t)match, PLAIN_VIEW, &to, &unused))
        return;
    struct proposal *proposal =
        own->proposals.of_nodes + pair * shape_volume(problem->grid.nodes) + node;
    struct point at = shape_point(problem->grid.nodes, (size_t)node);
    float binning = (float)thumbnail.binning, arm[2];
    float determinant = from.axes[0][0] * from.axes[1][1] - from.axes[0][1] * from.axes[1][0];
    for (int i = 0; i < 2; i++)
        arm[i] = window_centre(&problem->grid, AXIS_Y + i, at.at[AXIS_Y + i]) -
                 (from.place[i] * binning + (binning - 1) / 2);
    memset(&proposal->gradient, 0, sizeof proposal->gradient);
    proposal->displacement[AXIS_Z] = 0;
    for (int i = 0; i < 2; i++) {
        float *slopes = proposal->gradient.of[AXIS_Y + i] + AXIS_Y;
        slopes[0] =
            (to.axes[i][0] * from.axes[1][1] - to.axes[i][1] * from.axes[1][0]) / determinant;
        slopes[1] =
            (to.axes[i][1] * from.axes[0][0] - to.axes[i][0] * from.axes[0][1]) / determinant;
        slopes[i] -= 1;
        proposal->displacement[AXIS_Y + i] =
            (to.place[i] - from.place[i]) * binning + slopes[0] * arm[0] + slopes[1] * arm[1];
    }
    proposal_announce(own->proposals, pair, proposal, own->attempt);
}

#endif
