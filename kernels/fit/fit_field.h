/* The step of a non-rigid fit. The field's modes have a prior that falls with their roughness. Its
 * stiffness, and the noise, are those that make the modes' measurements most likely. `axes` is a
 * constant throughout. */
#ifndef SLABCORR_KERNELS_FIT_FIELD_H
#define SLABCORR_KERNELS_FIT_FIELD_H

#include "fit/fit_nodes.h"

enum { CONJUGATE_STEPS = 5, STIFFNESSES = 64 };

/* A node has nothing to measure if the slopes about it agree by under so many deviations of chance,
 * and by under this share of what the whole frame's do. */
#define LEAST_LOCAL_AGREEMENT 3.5F
#define LEAST_LOCAL_SHARE 0.3F

/* Twice the logarithm of the odds against a frame's having any field but a shift. */
#define ODDS_OF_BENDING 4.0F

/* Room for the threads to pass the choice of the stiffness between them. */
struct stiffness_scratch {
    float powers[AXIS_COUNT][MODE_GROUPS], costs[STIFFNESSES];
};

/* Each array has the image's components one after another. */
struct field_fit {
    const struct fit_problem *problem;
    const struct mode_tables *modes;
    struct node_sums *nodes;
    int count;
    float *arrays[FIELD_ARRAYS];
    float curvatures[AXIS_COUNT]; /* the nodes' mean */
};

SHARED_INLINE struct field_fit field_fit_of(const struct fit_work *work, int axes, size_t frame)
{
    int count = fit_node_count(&work->problem);
    struct field_fit own = {&work->problem, &work->modes, work->node_sums + frame * (size_t)count,
                            count,          {0},          {0}};
    UNROLLED
    for (size_t i = 0; i < FIELD_ARRAYS; i++)
        own.arrays[i] = work->field_arrays + (frame * FIELD_ARRAYS + i) * (size_t)(count * axes);
    return own;
}

/* Transforms along the slowest axis, of `side`, and stores that as the fastest. */
SHARED_INLINE void transform_slowest(const float *from, const float *basis, int side, int lines,
                                     float *to)
{
#ifdef __CUDA_ARCH__
    SHARE_OUT(index, side * lines) {
        float sum = 0;
        for (int i = 0; i < side; i++)
            sum += from[i * lines + index / side] * basis[i * side + index % side];
        to[index] = sum;
    }
#else
    memset(to, 0, (size_t)side * (size_t)lines * sizeof *to);
    for (ptrdiff_t line = 0; line < lines; line++)
        for (ptrdiff_t i = 0; i < side; i++) {
            float value = from[i * lines + line];
            for (int k = 0; k < side; k++)
                to[line * side + k] += value * basis[i * side + k];
        }
#endif
}

/* Between nodes and modes, in place in FIELD_IMAGE. */
SHARED_INLINE void transform_field(const struct field_fit *own, int axes, bool to_nodes)
{
    struct shape nodes = own->problem->grid.nodes;
    float *from = own->arrays[FIELD_IMAGE], *to = own->arrays[FIELD_SPARE];
    NOT_UNROLLED
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        int side = nodes.size[axis];
        const float *basis =
            own->modes->bases + mode_basis_start(nodes, axis) + (to_nodes ? side * side : 0);
        cooperative_wait();
        for (ptrdiff_t first = 0; first < (ptrdiff_t)axes * own->count; first += own->count)
            transform_slowest(from + first, basis, side, own->count / side, to + first);
        float *done = to;
        to = from;
        from = done;
    }
    cooperative_wait();
    SHARE_OUT(i, axes % 2 * axes * own->count)
        to[i] = from[i];
    cooperative_wait();
}

/* Of the slopes of two images. `products` and `squares` have the gain, which cancels. */
struct slope_sums {
    float weight, products, squares, frame_squares;
};

SHARED_INLINE void add_slopes(struct slope_sums *sums, const struct node_sums *node)
{
    sums->weight += node->weight;
    sums->products += trace_of(node->curvature);
    sums->squares += trace_of(node->safe_curvature);
    sums->frame_squares += node->frame_slopes;
}

/* Their correlation, but for a factor that is the same all over a frame. */
SHARED_INLINE float slope_agreement(struct slope_sums sums)
{
    return sums.products / sqrtf(sums.squares * sums.frame_squares);
}

SHARED_INLINE uint16_t node_status(const struct field_fit *own, int axes, int node, float gain,
                                   float overall)
{
    struct shape nodes = own->problem->grid.nodes;
    struct slope_sums sums = {0, 0, 0, 0};
    for (int i = 0; i < neighbour_steps(axes); i++) {
        struct point other = point_add(shape_point(nodes, (size_t)node), neighbour_step(axes, i));
        if (shape_contains(nodes, other))
            add_slopes(&sums, &own->nodes[shape_index(nodes, other)]);
    }
    float grain = 2 * own->problem->whole.blur, agreement = slope_agreement(sums);
    float features =
        (float)axes * sums.weight / (axes == 3 ? grain * grain * grain : grain * grain);
    if (!(sums.weight > 0))
        return FLAG_MASKED;
    return agreement * sqrtf(gain * features) > LEAST_LOCAL_AGREEMENT ||
                   agreement > LEAST_LOCAL_SHARE * overall
               ? 0
               : FLAG_WEAK;
}

/* Leaves in each node's safe_curvature what the step is to go by: the reference's, less its share
 * of noise. A node with nothing to measure is left out. */
SHARED_INLINE void weigh_nodes(struct field_fit *own, int axes, int level, float gain,
                               uint16_t *statuses)
{
    struct slope_sums sums = {0, 0, 0, 0};
    SHARE_OUT(node, own->count)
        add_slopes(&sums, &own->nodes[node]);
    sums.products = (float)cooperative_sum(sums.products);
    sums.squares = (float)cooperative_sum(sums.squares);
    sums.frame_squares = (float)cooperative_sum(sums.frame_squares);
    /* On binned images, a block may agree badly only because it is still far off. */
    SHARE_OUT(node, own->count)
        statuses[node] = level ? 0 : node_status(own, axes, node, gain, slope_agreement(sums));
    cooperative_wait();
    float signal = float_max(1.1F * sums.products / sums.squares, level ? 0.7F : 0.2F);
    float totals[AXIS_COUNT] = {0, 0, 0};
    SHARE_OUT(node, own->count) {
        struct node_sums *sum = &own->nodes[node];
        float kept = statuses[node] ? 0.0F : 1.0F;
        for (int i = 0; i < axes; i++) {
            own->arrays[FIELD_IMAGE][i * own->count + node] = kept * sum->pull[i];
            for (int j = 0; j < axes; j++)
                sum->safe_curvature[i][j] *= kept * signal;
            totals[i] += sum->safe_curvature[i][i];
        }
    }
    for (int i = 0; i < axes; i++)
        own->curvatures[i] = (float)(cooperative_sum(totals[i]) / own->count);
    /* A component without detail, as along stripes, stays where it is. */
    float least = 1e-4F * (own->curvatures[0] + own->curvatures[1] + own->curvatures[2]);
    for (int i = 0; i < axes; i++)
        own->curvatures[i] = float_max(own->curvatures[i], least);
}

/* They go up in steps of two from one that hardly damps the roughest modes. */
SHARED_INLINE float stiffness_at(const struct field_fit *own, int index)
{
    return ldexpf(own->curvatures[0] + own->curvatures[1] + own->curvatures[2], index - 4) /
           own->modes->group_roughness[own->modes->group_count - 1];
}

/* FIELD_IMAGE has the modes' pulls. Each mode's measurement is taken as independent of the others',
 * with the nodes' mean curvature. */
SHARED_INLINE float choose_stiffness(const struct field_fit *own, int axes,
                                     struct stiffness_scratch *scratch)
{
    const struct mode_tables *modes = own->modes;
    SHARE_OUT(index, axes * modes->group_count) {
        int component = index / modes->group_count, group = index % modes->group_count;
        float power = 0;
        for (int rank = modes->group_starts[group]; rank < modes->group_starts[group + 1]; rank++) {
            int mode = modes->traits[rank].ranked, at = component * own->count + mode;
            float curvature = own->curvatures[component] * modes->traits[mode].mass;
            float measured =
                own->arrays[FIELD_IMAGE][at] + curvature * own->arrays[FIELD_MODES][at];
            power += measured * measured / curvature;
        }
        scratch->powers[component][group] = power;
    }
    cooperative_wait();
    SHARE_OUT(index, STIFFNESSES) {
        float noise = 1e-30F, logs = 0, stiffness = stiffness_at(own, index);
        for (int i = 0; i < axes * modes->group_count; i++) {
            int component = i / modes->group_count, group = i % modes->group_count;
            float ratio = own->curvatures[component] / stiffness / modes->group_roughness[group];
            noise += scratch->powers[component][group] / (1 + ratio);
            logs += (float)(modes->group_starts[group + 1] - modes->group_starts[group]) *
                    logf(1 + ratio);
        }
        scratch->costs[index] = (float)(axes * (own->count - 1)) * logf(noise) + logs +
                                float_min(logs, ODDS_OF_BENDING);
    }
    cooperative_wait();
    int best = 0;
    for (int index = 1; index < STIFFNESSES; index++)
        best = scratch->costs[index] < scratch->costs[best] ? index : best;
    /* Past that, all but the constant mode are as good as gone. */
    return float_min(stiffness_at(own, best),
                     1e4F * (own->curvatures[0] + own->curvatures[1]) / modes->group_roughness[0]);
}

/* FIELD_IMAGE goes from modes to the pulls that they would make. */
SHARED_INLINE void bend_field(const struct field_fit *own, int axes)
{
    float *image = own->arrays[FIELD_IMAGE];
    transform_field(own, axes, true);
    SHARE_OUT(node, own->count) {
        float pulls[AXIS_COUNT] = {0, 0, 0};
        for (int k = 0; k < axes * axes; k++)
            pulls[k / axes] += own->nodes[node].safe_curvature[k / axes][k % axes] *
                               image[k % axes * own->count + node];
        for (int i = 0; i < axes; i++)
            image[i * own->count + node] = pulls[i];
    }
    transform_field(own, axes, false);
}

SHARED_INLINE float mode_spring(const struct field_fit *own, float stiffness, int index)
{
    return stiffness * own->modes->traits[index % own->count].roughness;
}

/* The rest, over what its mode's curvature would be if all nodes were alike. */
SHARED_INLINE float mode_guess(const struct field_fit *own, float stiffness, int index)
{
    int component = index / own->count;
    float curvature = component == 0   ? own->curvatures[0]
                      : component == 1 ? own->curvatures[1]
                                       : own->curvatures[2];
    return own->arrays[FIELD_REST][index] / (curvature + mode_spring(own, stiffness, index));
}

/* By conjugate gradients, from the modes' pulls in FIELD_IMAGE to FIELD_STEP. */
SHARED_INLINE void solve_field(const struct field_fit *own, int axes, float stiffness)
{
    int count = axes * own->count;
    float *image = own->arrays[FIELD_IMAGE], *step = own->arrays[FIELD_STEP];
    float *rest = own->arrays[FIELD_REST], *way = own->arrays[FIELD_WAY];
    SHARE_OUT(i, count) {
        rest[i] = image[i] - mode_spring(own, stiffness, i) * own->arrays[FIELD_MODES][i];
        step[i] = way[i] = 0;
    }
    double last = INFINITY;
    NOT_UNROLLED
    for (int round = 0; round < CONJUGATE_STEPS; round++) {
        double energy = 0, curvature = 0;
        SHARE_OUT(i, count)
            energy += rest[i] * (image[i] = mode_guess(own, stiffness, i));
        energy = cooperative_sum(energy);
        SHARE_OUT(i, count)
            image[i] = way[i] = image[i] + (float)(energy / last) * way[i];
        bend_field(own, axes);
        SHARE_OUT(i, count) {
            image[i] += mode_spring(own, stiffness, i) * way[i];
            curvature += way[i] * image[i];
        }
        curvature = cooperative_sum(curvature);
        if (!(curvature > 0 && energy > 0))
            return;
        SHARE_OUT(i, count) {
            step[i] += (float)(energy / curvature) * way[i];
            rest[i] -= (float)(energy / curvature) * image[i];
        }
        last = energy;
    }
}

SHARED_INLINE void start_field(const struct field_fit *own, int axes, const double *shift)
{
    SHARE_OUT(i, axes * own->count)
        own->arrays[FIELD_MODES][i] =
            i % own->count
                ? 0
                : (float)(shift[AXIS_COUNT - axes + i / own->count] * sqrt((double)own->count));
}

/* Returns the root mean square of the step, in the level's pixels and for each of blur. */
SHARED_INLINE double step_field(const struct fit_work *work, int axes, size_t frame, float gain,
                                struct frame_fit *fit, struct stiffness_scratch *scratch)
{
    struct field_fit own = field_fit_of(work, axes, frame);
    weigh_nodes(&own, axes, fit->level, gain,
                work->call.local_statuses + frame * (size_t)own.count);
    if (!(own.curvatures[0] > 0))
        return INFINITY;
    transform_field(&own, axes, false);
    solve_field(&own, axes, choose_stiffness(&own, axes, scratch));
    double squares = 0;
    SHARE_OUT(i, axes * own.count) {
        float step = own.arrays[FIELD_STEP][i];
        squares += step * step;
        own.arrays[FIELD_IMAGE][i] = own.arrays[FIELD_MODES][i] += step;
    }
    squares = cooperative_sum(squares);
    for (int i = 0; i < axes; i++)
        fit->map.shift[AXIS_COUNT - axes + i] =
            own.arrays[FIELD_MODES][(ptrdiff_t)i * own.count] / sqrt((double)own.count);
    transform_field(&own, axes, true);
    float *field = fit_field(work, axes, frame);
    SHARE_OUT(i, axes * own.count)
        field[i] = own.arrays[FIELD_IMAGE][i % axes * own.count + i / axes];
    return sqrt(squares / own.count) /
           fmax((double)work->problem.levels[fit->level].bin.size[AXIS_X],
                (double)work->problem.whole.blur);
}

#endif
