#include "hot/hot.h"
#include "support/pairs.h"
#include "support/pixels.h"

enum { PAIRS = 3 };

/* The third pair has none: one spike is in a single image, and the other has a bright neighbour. */
static void lone_pixels_of_both_images_are_marked_wherever_they_lie(void **state)
{
    (void)state;
    for (int number = 0; number < 8; number++) {
        struct random random = test_random((uint64_t)number);
        struct shape frame = {{1, 67 + number, number % 2 ? 1031 : 48}};
        size_t pixels = shape_volume(frame), width = (size_t)frame.size[AXIS_X];
        double *images[] = {random_values(&random, PAIRS * pixels, 20),
                            random_values(&random, PAIRS * pixels, 20)};
        bool *is_planted = test_memory(PAIRS * pixels, sizeof *is_planted);
        const size_t places[] = {
            0,         3 * width - 1, 5 * width, 9 * width + 15, 12 * width + 16, 64 * width + 33,
            pixels - 1};
        for (size_t i = 0; i < 2 * ARRAY_LENGTH(places); i++) {
            size_t at = i % 2 * pixels + places[i / 2];
            images[0][at] = images[1][at] = 250;
            is_planted[at] = true;
        }
        size_t last = 2 * pixels + 20 * width + 20;
        images[0][last] = images[0][last + 9] = images[1][last + 9] = 250;
        images[0][last + 10] = images[1][last + 10] = 90;
        struct hot_arguments own = {
            pairs_of(frame, working_type(number / 2), PAIRS, images[0], images[1]), PAIRS};
        own.source.levels.scale = 1 / 32.0;
        struct trial trial = {STAGE_HOT, &own.source.levels.frame, PAIRS, &own, sizeof own};
        trial_input_source(&trial, &own.source);
        trial_output(&trial, &own.marks, PAIRS * hot_words(frame) * sizeof *own.marks);
        trial_output(&trial, &own.found, PAIRS * sizeof *own.found);
        const struct hot_arguments *got = trial_run(&trial);
        own.source.hot_marks = got->marks;
        for (size_t pair = 0; pair < PAIRS; pair++) {
            assert_int_equal(got->found[pair], pair < 2);
            for (size_t i = 0; i < pixels; i++) {
                bool has_hot_tap = false;
                for (int tap = 0; tap < SAMPLE_TAPS * SAMPLE_TAPS; tap++) {
                    struct point at = point_add(
                        shape_point(frame, i), point_make(0, tap / SAMPLE_TAPS, tap % SAMPLE_TAPS));
                    has_hot_tap |= shape_contains(frame, at) &&
                                   is_planted[pair * pixels + shape_index(frame, at)];
                }
                expect(has_hot_mark(&own.source, pair, i, HOT_PIXEL) ==
                               is_planted[pair * pixels + i] &&
                           has_hot_mark(&own.source, pair, i, HOT_TAPS) == has_hot_tap,
                       "pixel %zu of pair %zu has the wrong marks", i, pair);
            }
        }
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(lone_pixels_of_both_images_are_marked_wherever_they_lie),
};
SUITE(hot, tests, true);
