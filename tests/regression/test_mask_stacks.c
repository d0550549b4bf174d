/* A stack of masks gives the bits of an input that has NaNs in the same places. */
#include <stdlib.h>
#include <unistd.h>

#include "codec/codec.h"
#include "config.h"
#include "device/device.h"
#include "input/forms.h"
#include "input/user_files.h"
#include "regression/fields.h"
#include "regression/splitting.h"

enum { FRAMES = 8, HEIGHT = 64, WIDTH = 80, PIXELS = HEIGHT * WIDTH };

static const char fake[] = "\"$SLABCORR_FAKES/slabcorr\"";

struct scene {
    struct test_dataset frames, masks, holed;
};

/* A bright body moves to the right. */
static struct scene draw_scene(struct shape shape, size_t count)
{
    struct random random = test_random(1);
    struct movie movie = footage_draw(&random, (struct footage){shape, count, {{0, 0.4, -0.6}}});
    struct scene scene = {movie_dataset(movie)};
    scene.masks = dataset_make(dataset_extents(scene.frames));
    scene.holed = dataset_make(dataset_extents(scene.frames));
    for (size_t i = 0; i < scene.frames.count; i++) {
        struct point at = shape_point(shape, i % shape_volume(shape));
        int x = at.at[AXIS_X] - 5 * (int)(i / shape_volume(shape));
        bool is_body = x >= 4 && x < 24 && at.at[AXIS_Y] + at.at[AXIS_Z] < 30;
        scene.masks.values[i] = is_body ? 7 : 0;
        scene.holed.values[i] = is_body ? NAN : scene.frames.values[i];
        scene.frames.values[i] = is_body ? 255 : scene.frames.values[i];
    }
    return scene;
}

static void store(const char *file, struct test_dataset dataset, hid_t type)
{
    unlink(file);
    dataset_store(file, "images", dataset, type);
}

static struct scene store_scene(struct scene scene)
{
    store("in.h5", scene.frames, H5T_NATIVE_UINT8);
    store("masks.h5", scene.masks, H5T_NATIVE_UINT8);
    store("holed.h5", scene.holed, H5T_NATIVE_FLOAT);
    return scene;
}

static struct scene store_images(void)
{
    return store_scene(draw_scene((struct shape){{1, HEIGHT, WIDTH}}, FRAMES));
}

static void expect_as_holed(const char *inputs, const char *options)
{
    succeeded(slabcorr("flow holed.h5 --window 16 %s -o expected.h5 --overwrite", options));
    slabcorr_succeeds("flow %s --window 16 %s", inputs, options);
    expect_same_results("out.h5", "expected.h5", "/flow");
}

#define MASKED "in.h5 --mask masks.h5"
#define JOB "flow " MASKED " --window 16 --pairs first"

static void every_pairing_and_selection_gets_its_own_masks(void **state)
{
    (void)state;
    store_images();
    expect_as_holed(MASKED, "--pairs ab");
    assert_true(flowed("status")[node_near(12, 14)] == FLAG_MASKED);
    assert_true(count_flagged(3, FLAG_MASKED) > 0);
    expect_as_holed(MASKED, "--pairs first --method dic");
    expect_as_holed(MASKED, "--pairs first --frames 1:8:2 --roi 3:60,9:");
    expect_as_holed(MASKED, "--background mean");
    expect_as_holed(MASKED, "--ensemble");
    expect_as_holed(MASKED, "--axes txy");
    struct random random = test_random(2);
    store("dark.h5", dataset_random(&random, "64x80", 3), H5T_NATIVE_UINT8);
    expect_as_holed(MASKED, "--dark dark.h5");
}

static void volumes_have_masks_too(void **state)
{
    (void)state;
    struct scene scene = store_scene(draw_scene((struct shape){{24, 40, 48}}, 3));
    expect_as_holed(MASKED, "--axes tzyx --roi 2:,:,4:");
    for (size_t i = 0; i < 3; i++)
        npy_store(test_text("mask%zu.npy", i), image_of(scene.masks, i));
    expect_as_holed("in.h5 --mask 'mask*.npy'", "--axes tzyx");
}

/* The cap is less than the pair in floats, so the frames and their masks stay in the ring. */
static void frames_that_exceed_a_device_are_masked_too(void **state)
{
    (void)state;
    store_scene(draw_scene((struct shape){{1, 2100, 260}}, 2));
    expect_as_holed(MASKED, "--memory 2M --threads 1");
    if (device_under_test() == DEVICE_CPU && getenv("SLABCORR_FAKES"))
        expect_same_run(fake, "flow " MASKED " --window 16", "--memory 2M --devices 0");
}

static void the_masks_may_be_stored_in_any_way(void **state)
{
    (void)state;
    struct scene scene = store_images();
    npy_store("masks.npy", reshaped(scene.masks, "8x1x64x80"));
    expect_as_holed("in.h5 --mask masks.npy", "");
    form_store("deep.h5", "masks", scene.masks, (struct form){H5T_NATIVE_DOUBLE, "8x16x16"});
    expect_as_holed("in.h5 --mask deep.h5", "--batch 1");
    dataset_store("in.h5", "masks", scene.masks, H5T_NATIVE_INT16);
    expect_as_holed("in.h5:/images --mask in.h5:/masks", "");
}

/* The first is all zeros. */
static struct test_dataset as_second_channel(struct test_dataset stack)
{
    struct test_dataset both = dataset_make("8x2x64x80");
    for (size_t i = 0; i < stack.count; i++)
        both.values[i + (i / PIXELS + 1) * PIXELS] = stack.values[i];
    return both;
}

static void the_masks_may_have_the_channel_axis_or_not(void **state)
{
    (void)state;
    struct scene scene = store_images();
    store("two.h5", as_second_channel(scene.frames), H5T_NATIVE_UINT8);
    store("both.h5", as_second_channel(scene.masks), H5T_NATIVE_UINT8);
    store("holed.h5", as_second_channel(scene.holed), H5T_NATIVE_FLOAT);
    expect_as_holed("two.h5 --mask masks.h5", "--axes tcyx --channel 1");
    expect_as_holed("two.h5 --mask both.h5", "--axes tcyx --channel 1");
}

static void splitting_changes_no_bit(void **state)
{
    (void)state;
    struct scene scene = store_images();
    slabcorr_succeeds(JOB);
    bool is_on_cpu = device_under_test() == DEVICE_CPU;
    const char *device = is_on_cpu ? "--devices cpu" : "--devices 0";
    expect_same_run("slabcorr", JOB, test_text("%s --batch 1 --threads 3", device));
    expect_same_run("slabcorr", JOB, test_text("%s --batch 5 --transfer mapped", device));
#ifdef HAVE_MPI
    expect_same_run(MPIRUN " -n 2 \"$SLABCORR\"", JOB, test_text("%s --threads 1", device));
#endif
    if (!is_on_cpu || !getenv("SLABCORR_FAKES"))
        return;
    expect_same_run(fake, JOB, "--devices all --batch 1");
    expect_same_run(fake, JOB, "--devices 0,1 --batch 3 --transfer mapped");
    if (!codec_for(FILTER_BITSHUFFLE))
        return;
    unlink("in.h5");
    form_store("in.h5", "images", scene.frames,
               (struct form){H5T_NATIVE_UINT16, "1x64x80", "bitshuffle-lz4"});
    expect_same_run(fake, JOB, "--devices 0,1 --batch 2");
}

static void a_damaged_mask_is_like_a_damaged_frame(void **state)
{
    (void)state;
    struct scene scene = store_images();
    assert_true(unlink("masks.h5") == 0 && unlink("holed.h5") == 0);
    dataset_store_damaged("masks.h5", scene.masks, H5T_NATIVE_UINT8, "...x....");
    dataset_store_damaged("holed.h5", scene.holed, H5T_NATIVE_FLOAT, "...x....");
    struct outcome damaged = slabcorr("flow holed.h5 -o failed.h5");
    assert_int_not_equal(damaged.status, 0);
    slabcorr_stops(damaged.status, "--mask: masks.h5", "flow " MASKED);
    expect_as_holed(MASKED, "--on-bad-chunk skip --stats stats.json");
    expect_near(json_number(read_file("stats.json", NULL), "unreadable_items", 0), 2, 0);
}

static void what_cannot_work_is_refused(void **state)
{
    (void)state;
    struct scene scene = store_images();
    slabcorr_refuses("align takes one mask for all frames", "align " MASKED);
    slabcorr_refuses("--mask-moves", "flow " MASKED " --mask-moves");
    store("masks.h5", frames_of(scene.masks, 0, 1, FRAMES - 1), H5T_NATIVE_UINT8);
    slabcorr_refuses("(7x64x80 uint8): a stack of masks must have the input's shape, 8x64x80",
                     "flow " MASKED " --frames 0:4");
    store("masks.h5", reshaped(scene.masks, "8x80x64"), H5T_NATIVE_UINT8);
    slabcorr_refuses("(8x80x64 uint8): a stack of masks must have", "flow " MASKED);
}

static void a_stack_of_one_is_the_mask_of_all_frames(void **state)
{
    (void)state;
    struct scene scene = store_images();
    store("masks.h5", image_of(scene.masks, 0), H5T_NATIVE_UINT8);
    slabcorr_succeeds(JOB);
    store("masks.h5", frames_of(scene.masks, 0, 1, 1), H5T_NATIVE_UINT8);
    succeeded(slabcorr(JOB " -o other.h5"));
    expect_same_results("other.h5", "out.h5", "/flow");
}

static void other_masks_do_not_resume(void **state)
{
    (void)state;
    struct scene scene = store_images();
    slabcorr_succeeds(JOB);
    expect_outcome(slabcorr(JOB " -o out.h5 --resume"), 0, "nothing to resume");
    store("masks.h5", scene.masks, H5T_NATIVE_UINT16);
    expect_outcome(slabcorr(JOB " -o out.h5 --resume"), STATUS_REFUSED, "masks.h5 was");
}

static void bench_and_plot_read_the_masks(void **state)
{
    (void)state;
    store_images();
    assert_true(json_number(succeeded(slabcorr("bench flow " MASKED)).out, "resident", 0) > 0);
    slabcorr_succeeds("flow " MASKED);
    assert_int_equal(occurrences(succeeded(shell("slabcorr plot out.h5")).err, "--mask"), 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_pairing_and_selection_gets_its_own_masks),
    cmocka_unit_test(volumes_have_masks_too),
    cmocka_unit_test(frames_that_exceed_a_device_are_masked_too),
    cmocka_unit_test(the_masks_may_be_stored_in_any_way),
    cmocka_unit_test(the_masks_may_have_the_channel_axis_or_not),
    cmocka_unit_test(splitting_changes_no_bit),
    cmocka_unit_test(a_damaged_mask_is_like_a_damaged_frame),
    cmocka_unit_test(what_cannot_work_is_refused),
    cmocka_unit_test(a_stack_of_one_is_the_mask_of_all_frames),
    cmocka_unit_test(other_masks_do_not_resume),
    cmocka_unit_test(bench_and_plot_read_the_masks),
};
SUITE(mask_stacks, tests, true);
