#include "regression/alignment.h"

#include <string.h>
#include <unistd.h>

#include "base/quantile.h"

struct movie exposed_movie(struct random *random, size_t count, int height, int width, double reach,
                           double dose)
{
    struct movie movie = movie_make(random, (struct shape){{1, height, width}}, count, reach);
    movie_expose(random, movie, dose);
    return movie;
}

struct test_dataset movie_dataset(struct movie movie)
{
    struct test_dataset dataset = {
        1, {movie.count}, movie.count * shape_volume(movie.shape), movie.values};
    for (int axis = AXIS_COUNT - movie_axis_count(movie); axis < AXIS_COUNT; axis++)
        dataset.extents[dataset.rank++] = (hsize_t)movie.shape.size[axis];
    return dataset;
}

void store_movie(struct movie movie, hid_t type)
{
    unlink("in.h5");
    dataset_store("in.h5", "images", movie_dataset(movie), type);
}

void fill_frame(struct movie movie, size_t frame, double value)
{
    for (size_t i = 0; i < shape_volume(movie.shape); i++)
        movie_frame(movie, frame)[i] = value;
}

void replace_frames(struct random *random, struct movie movie, size_t first, size_t count,
                    double dose)
{
    struct movie other = movie_make(random, movie.shape, count, 1);
    movie_expose(random, other, dose);
    memcpy(movie_frame(movie, first), other.values,
           count * shape_volume(movie.shape) * sizeof(double));
}

const double *aligned(const char *name)
{
    return dataset_load("out.h5", test_text("/align/%s", name)).values;
}

void expect_flags(const char *letters)
{
    static const char names[] = {
        [0] = '.',         [FLAG_UNREADABLE] = 'u',   [FLAG_BLANK] = 'b',
        [FLAG_WEAK] = 'w', [FLAG_OUT_OF_RANGE] = 'o', [FLAG_FIXED_PATTERN] = 'p',
    };
    struct test_dataset status = dataset_load("out.h5", "/align/status");
    char *got = test_memory(status.count, 1);
    for (size_t i = 0; i < status.count; i++) {
        size_t flags = (size_t)status.values[i];
        got[i] = (char)(flags < sizeof names && names[flags] ? names[flags] : '?');
        if (i < strlen(letters) && letters[i] == 'f' && flags >= FLAG_WEAK)
            got[i] = 'f';
    }
    expect(strcmp(got, letters) == 0, "the flags are %s, not %s", got, letters);
}

struct shift_errors shift_errors(struct movie movie, const double *onto)
{
    const double *shifts = aligned("shift"), *status = aligned("status");
    size_t axes = (size_t)movie_axis_count(movie), good = 0;
    double *errors = test_memory(movie.count, sizeof *errors);
    double *lengths = test_memory(movie.count, sizeof *lengths);
    for (size_t axis = 0; axis < axes; axis++) {
        size_t own = AXIS_COUNT - axes + axis;
        good = 0;
        for (size_t i = 0; i < movie.count; i++) {
            assert_int_equal(isnan(shifts[i * axes + axis]) != 0, status[i] != 0);
            if (status[i] == 0)
                errors[good++] = shifts[i * axes + axis] - movie.shifts[i][own];
        }
        expect(good > 0, "every frame is flagged");
        double *copy = memcpy(test_memory(good, sizeof *copy), errors, good * sizeof *copy);
        double common = onto ? -onto[own] : value_at_rank(copy, good, good / 2);
        for (size_t i = 0; i < good; i++)
            lengths[i] = hypot(lengths[i], errors[i] - common);
    }
    double median = value_at_rank(lengths, good, good / 2);
    return (struct shift_errors){median, value_at_rank(lengths, good, good - 1)};
}
