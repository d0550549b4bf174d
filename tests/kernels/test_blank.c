#include "blank/blank.h"
#include "support/pairs.h"
#include "support/pixels.h"

enum { ITEMS = 3 };

struct scene {
    struct blank_problem problem;
    struct blank_arguments call;
    size_t pixels;
};

static struct box random_box(struct random *random, struct shape frame)
{
    struct box box;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        box.shape.size[axis] = random_between(random, (frame.size[axis] + 1) / 2, frame.size[axis]);
        box.corner.at[axis] = random_between(random, 0, frame.size[axis] - box.shape.size[axis]);
    }
    return box;
}

/* Each frame is noise but for a box, which is flat, faint or invalid as stored. A dark field is
 * then subtracted. */
static struct blank_image make_image(struct random *random, const struct scene *scene, int number)
{
    struct shape frame = scene->problem.frame.shape;
    size_t pixels = scene->pixels;
    double *stored = random_values(random, ITEMS * pixels, 100),
           *dark = random_values(random, pixels, 9);
    double *corrected = test_memory(ITEMS * pixels, sizeof *corrected);
    uint8_t *mask = test_memory(pixels, 1);
    for (size_t item = 0; item < ITEMS; item++) {
        struct box box =
            item == 0 && number % 4 == 0 ? (struct box){.shape = frame} : random_box(random, frame);
        for (size_t i = 0; i < pixels; i++) {
            bool is_inside =
                shape_contains(box.shape, point_subtract(shape_point(frame, i), box.corner));
            double *value = &stored[item * pixels + i];
            mask[i] = i % 7 == 3;
            *value = is_inside && !(mask[i] && number % 2) ? 50 + (item == 1 ? fmod(*value, 2) : 0)
                                                           : *value;
            corrected[item * pixels + i] = is_inside && item == 2 ? NAN : *value + 20 - dark[i];
        }
    }
    return (struct blank_image){
        pixels_of_type(corrected, ITEMS * pixels, scene->problem.frame.type),
        pixels_of_type(stored, ITEMS * pixels, scene->problem.stored_type), pixels,
        number % 2 ? mask : NULL};
}

static struct scene make_scene(int number, struct shape frame, struct shape window,
                               struct shape step)
{
    struct random random = test_random((uint64_t)number);
    struct scene scene = {
        {levels_for(frame, working_type(number + number / 4)).frame, number % PIXEL_TYPE_COUNT},
        {.image_count = 1 + number / 2 % 2,
         .grid = grid_over(frame, window, step),
         .scale = 0.25,
         .region = random_box(&random, frame),
         .item_count = ITEMS},
        shape_volume(frame)};
    struct blank_arguments *call = &scene.call;
    call->nodes = (struct box){.shape = call->grid.nodes};
    for (int image = 0; image < call->image_count; image++) {
        call->images[image] = make_image(&random, &scene, number);
        call->images[image].share = (float)image - 0.5F;
    }
    for (int image = 0; number % 3 == 1 && image < 2; image++)
        call->images[image].background =
            pixels_of_type(random_values(&random, scene.pixels, 12), scene.pixels, PIXEL_F32);
    struct vector *guesses = test_memory(shape_volume(call->grid.nodes), sizeof *guesses);
    for (size_t i = 0; i < shape_volume(call->grid.nodes); i++)
        guesses[i] = (struct vector){{0, 4.4F, -7.7F}};
    if (number % 5 > 2)
        call->prediction = (struct field){call->grid, guesses};
    return scene;
}

/* Adds to the counts of windows that are not blank, and that are. */
static void check_blank(struct scene *scene, size_t counts[2])
{
    struct blank_arguments *call = &scene->call;
    size_t windows = ITEMS * shape_volume(call->grid.nodes);
    size_t deformed_bytes = 2 * ITEMS * shape_volume(call->region.shape) * sizeof(float);
    struct trial trial = {STAGE_BLANK, &scene->problem, ITEMS, call, sizeof *call};
    for (struct blank_image *image = call->images; image < call->images + 2; image++) {
        trial_input(&trial, &image->frames,
                    ITEMS * scene->pixels * pixel_size(scene->problem.frame.type));
        trial_input(&trial, &image->stored,
                    ITEMS * scene->pixels * pixel_size(scene->problem.stored_type));
        trial_input(&trial, &image->mask, scene->pixels);
        trial_input(&trial, &image->background, scene->pixels * sizeof(float));
    }
    trial_input(&trial, &call->prediction.vectors, windows / ITEMS * sizeof(struct vector));
    trial_output(&trial, &call->outputs.statuses, windows * sizeof(uint16_t));
    trial_sums(&trial, &call->outputs.levels, windows * sizeof(struct clean_level));
    trial_sums(&trial, &call->outputs.vectors, windows * sizeof(struct vector));
    trial_sums(&trial, &call->outputs.deformed, deformed_bytes);
    const struct blank_arguments *reference = trial_call(&trial), *tuned = trial_run(&trial);
    blank_reference(&scene->problem, reference);
    struct blank_outputs got = tuned->outputs, expected = reference->outputs;
    for (size_t i = 0; i < windows; i++) {
        assert_int_equal(got.statuses[i], expected.statuses[i]);
        assert_int_equal(got.levels[i].is_blank, expected.levels[i].is_blank);
        expect_vector_near(&got.vectors[i], &expected.vectors[i], 0);
        counts[got.levels[i].is_blank]++;
    }
    for (size_t i = 0; i < deformed_bytes / sizeof(float); i++)
        expect_near(got.deformed[i], expected.deformed[i], 0);
}

static void check_scenes(struct shape frame, struct shape window, struct shape step)
{
    size_t counts[2] = {0};
    for (int number = 0; number < 15; number++) {
        struct scene scene = make_scene(number, frame, window, step);
        check_blank(&scene, counts);
    }
    expect(counts[0] > 0 && counts[1] > 0, "%zu windows are blank, and %zu not", counts[1],
           counts[0]);
}

static void windows_of_images_agree_with_the_reference(void **state)
{
    (void)state;
    check_scenes((struct shape){{1, 45, 67}}, (struct shape){{1, 9, 14}},
                 (struct shape){{1, 6, 7}});
}

static void windows_of_volumes_agree_with_the_reference(void **state)
{
    (void)state;
    check_scenes((struct shape){{11, 14, 23}}, (struct shape){{4, 5, 6}},
                 (struct shape){{3, 4, 8}});
}

static void whole_frames_agree_with_the_reference(void **state)
{
    (void)state;
    struct shape frame = {{1, 70, 301}};
    check_scenes(frame, frame, frame);
}

static void one_pixel_anywhere_is_something(void **state)
{
    (void)state;
    struct shape frame = {{1, 150, 131}};
    size_t pixels = shape_volume(frame), counts[2] = {0};
    uint8_t *frames = test_memory(ITEMS, pixels);
    frames[1] = frames[2 * pixels - 1] = 1;
    struct scene scene = {{levels_for(frame, PIXEL_U8).frame, PIXEL_U8},
                          {{{frames, frames, pixels}},
                           1,
                           grid_over(frame, frame, frame),
                           {.shape = {{1, 1, 1}}},
                           .region = {.shape = frame},
                           .item_count = ITEMS},
                          pixels};
    check_blank(&scene, counts);
    assert_int_equal(counts[0], 2);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(windows_of_images_agree_with_the_reference),
    cmocka_unit_test(windows_of_volumes_agree_with_the_reference),
    cmocka_unit_test(whole_frames_agree_with_the_reference),
    cmocka_unit_test(one_pixel_anywhere_is_something),
};
SUITE(blank, tests, true);
