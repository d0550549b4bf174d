#include "regression/fields.h"

#include <unistd.h>

struct movie store_footage(struct footage footage)
{
    struct random random = test_random(1);
    struct movie movie = footage_draw(&random, footage);
    store_movie(movie, H5T_NATIVE_UINT8);
    return movie;
}

struct movie store_fading(struct footage footage, double lifetime)
{
    struct random random = test_random(1);
    struct movie movie = footage_draw(&random, footage), other = footage_draw(&random, footage);
    for (size_t frame = 0; frame < footage.count; frame++) {
        double age = M_PI / 2 * (double)frame / lifetime, *values = movie_frame(movie, frame);
        for (size_t i = 0; i < shape_volume(footage.shape); i++)
            values[i] = 200 + cos(age) * values[i] + sin(age) * movie_frame(other, frame)[i];
    }
    store_movie(movie, H5T_NATIVE_FLOAT);
    return movie;
}

struct box rectangle(int top, int left, int height, int width)
{
    return (struct box){point_make(0, top, left), {{1, height, width}}};
}

void fill_box(struct movie movie, size_t frame, struct box box, double value)
{
    for (size_t i = 0; i < shape_volume(box.shape); i++) {
        struct point at = point_add(box.corner, shape_point(box.shape, i));
        movie_frame(movie, frame)[shape_index(movie.shape, at)] = value;
    }
}

void store_mask(struct shape shape, struct box masked)
{
    struct test_dataset mask =
        dataset_make(test_text("%dx%d", shape.size[AXIS_Y], shape.size[AXIS_X]));
    fill_box((struct movie){shape, 1, .values = mask.values}, 0, masked, 1);
    unlink("mask.h5");
    dataset_store("mask.h5", "mask", mask, H5T_NATIVE_UINT8);
}

struct test_dataset flow_dataset(const char *name)
{
    return dataset_load("out.h5", test_text("/flow/%s", name));
}

const double *flowed(const char *name)
{
    return flow_dataset(name).values;
}

size_t node_near(double y, double x)
{
    struct test_dataset position = flow_dataset("position");
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t node = 0; node < position.count / 2; node++) {
        double distance = hypot(position.values[2 * node] - y, position.values[2 * node + 1] - x);
        nearest = distance < least ? node : nearest;
        least = fmin(least, distance);
    }
    return nearest;
}

/* Returns whether the vector is within the scope. `frames` are its pair's. */
static bool find_truth(const struct footage *footage, struct scope scope, const double *frames,
                       const double *position, size_t axes, double truth[AXIS_COUNT])
{
    double place[AXIS_COUNT] = {0}, share = scope.is_dic ? 0 : 0.5, span = frames[1] - frames[0];
    for (size_t i = 0; i < axes; i++)
        place[AXIS_COUNT - axes + i] = position[i];
    footage_motion(footage, place, (footage->is_double_shot ? 0 : frames[0]) + share * span, truth);
    bool counts = true;
    for (size_t axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        truth[axis] *= span;
        double start = place[axis] - share * truth[axis], end = start + truth[axis];
        counts &= fmin(start, end) >= scope.border &&
                  fmax(start, end) <= footage->shape.size[axis] - 1 - scope.border;
    }
    struct point at = point_make((int)place[AXIS_Z], (int)place[AXIS_Y], (int)place[AXIS_X]);
    return counts && !shape_contains(scope.spared.shape, point_subtract(at, scope.spared.corner));
}

struct field_errors field_errors(struct footage footage, struct scope scope)
{
    struct test_dataset position = flow_dataset("position"), status = flow_dataset("status");
    const double *displacement = flowed("displacement"), *frames = flowed("frame_index");
    size_t axes = (size_t)position.rank - 1, nodes = position.count / axes;
    size_t end = scope.pair_count ? (scope.first_pair + scope.pair_count) * nodes : status.count;
    double counted = 0, good = 0, squares = 0, largest = 0;
    for (size_t i = scope.first_pair * nodes; i < end; i++) {
        double truth[AXIS_COUNT], miss = 0;
        if (!find_truth(&footage, scope, frames + i / nodes * 2, position.values + i % nodes * axes,
                        axes, truth))
            continue;
        counted++;
        if (status.values[i] != 0)
            continue;
        for (size_t k = 0; k < axes; k++)
            miss = hypot(miss, displacement[i * axes + k] - truth[AXIS_COUNT - axes + k]);
        good++;
        squares += miss * miss;
        largest = fmax(largest, miss);
    }
    expect(counted > 0, "no vector is within the scope");
    return (struct field_errors){sqrt(squares / good), largest, good / counted};
}

void expect_field_at(const char *file, int line, struct footage footage, double most_rms,
                     struct scope scope)
{
    struct field_errors errors = field_errors(footage, scope);
    if (!(errors.good_share >= 0.97 && errors.rms <= most_rms && errors.largest <= 6 * most_rms))
        fail_at(file, line, "%.1f%% are good, with an RMS error of %.4f and a largest of %.4f",
                100 * errors.good_share, errors.rms, errors.largest);
}

size_t count_flagged(size_t pair, unsigned flags)
{
    struct test_dataset status = flow_dataset("status");
    size_t nodes = status.count / status.extents[0], count = 0;
    for (size_t i = pair * nodes; i < (pair + 1) * nodes; i++)
        count += ((unsigned)status.values[i] & flags) != 0;
    return count;
}
