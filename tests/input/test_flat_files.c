/* npy and MRC. */
#include <unistd.h>

#include "base/limits.h"
#include "input/reading.h"
#include "input/user_files.h"

enum {
    AT_MODE = 12,
    AT_CELL = 40,
    AT_MOST = 80,
    AT_IMOD = 152,
    AT_MACHINE = 212,
    IMOD = 1146047817
};

static struct test_dataset noise(const char *extents, int most)
{
    struct random random = test_random(1);
    return dataset_random(&random, extents, most);
}

static void npy_is_read_in_every_type_order_and_version(void **state)
{
    (void)state;
    static const char *const names[] = {"|u1", "|i1", "<u2", ">i2", "<u4", ">i4",
                                        ">u8", "<i8", "<f2", ">f4", "<f8"};
    struct test_dataset stack = noise("2x3x7x9", 127);
    for (int type = 0; type < PIXEL_TYPE_COUNT; type++) {
        npy_store_as("in.npy", stack, names[type], (enum pixel_type)type, type % 2, 1 + type % 3);
        expect_read("in.npy", stack, FAST_PATH);
    }
    npy_store_as("no suffix", stack = noise("7x9", 1), "|b1", PIXEL_U8, false, 1);
    expect_read("no suffix", stack, FAST_PATH);
}

static void npy_that_is_no_image_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"<c8", "complex"}, {"|O", "'|O'"}, {"<f16", "'<f16'"}, {"<u2', 'other': '", "corrupt"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        npy_store_as("in.npy", noise("7x9", 9), cases[i][0], PIXEL_F64, false, 1);
        expect_stop(STATUS_REFUSED, "in.npy", "in.npy", cases[i][1]);
    }
    npy_store_as("in.npy", noise("7x9", 9), "<u2", PIXEL_U16, false, 4);
    expect_stop(STATUS_REFUSED, "in.npy", "in.npy", "version 4");
    npy_store_as("in.npy", noise("7x9", 9), "<u2", PIXEL_U16, false, 2);
    expect_stop(STATUS_REFUSED, "in.npy:/a", "in.npy", "holds one array");
    patch_file("in.npy", 8, LIMIT_NPY_HEADER_BYTES + 1);
    expect_stop(STATUS_REFUSED, "in.npy", "in.npy", "the limit is 65536");
}

static void mrc_is_read_in_every_mode_and_byte_order(void **state)
{
    (void)state;
    static const int modes[][2] = {{0, PIXEL_I8},  {1, PIXEL_I16},  {2, PIXEL_F32},
                                   {6, PIXEL_U16}, {12, PIXEL_F16}, {101, PIXEL_U8}};
    struct test_dataset stack = noise("3x7x9", 15);
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(modes); i++) {
        mrc_store_as("in.st", stack, modes[i / 2][0], (enum pixel_type)modes[i / 2][1], i % 2);
        expect_read("in.st", stack, FAST_PATH);
    }
    mrc_store("in.mrc", stack);
    patch_file("in.mrc", AT_MACHINE, 0x1111);
    expect_read("in.mrc", stack, FAST_PATH);
}

static void only_imod_makes_bytes_unsigned(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x7x9", 255), wrapped = noise("3x7x9", 255);
    for (size_t i = 0; i < stack.count; i++)
        wrapped.values[i] -= stack.values[i] > 127 ? 256 : 0;
    mrc_store_as("in.mrc", stack, 0, PIXEL_U8, false);
    expect_read("in.mrc", wrapped, FAST_PATH);
    patch_file("in.mrc", AT_MOST, 0x437F0000); /* 255 */
    expect_part(slabcorr_succeeds("match in.mrc --template gauss:0.5 -q").err, "read as negative");
    patch_file("in.mrc", AT_IMOD, IMOD);
    expect_read("in.mrc", stack, FAST_PATH);
    patch_file("in.mrc", AT_MOST, 0);
    patch_file("in.mrc", AT_IMOD + 4, 1);
    expect_read("in.mrc", wrapped, FAST_PATH);

    mrc_store_as("in.mrc", stack = noise("3x7x10", 15), 101, PIXEL_U8, false);
    const uint32_t packed[][2] = {{0, 5}, {AT_MODE, 0}, {AT_IMOD, IMOD}, {AT_IMOD + 4, 16}};
    for (size_t i = 0; i < ARRAY_LENGTH(packed); i++)
        patch_file("in.mrc", packed[i][0], packed[i][1]);
    expect_read("in.mrc", stack, FAST_PATH);
}

static const char *shifts_of(const char *arguments)
{
    slabcorr_succeeds("align %s", arguments);
    return dataset_extents(dataset_load("out.h5", "/align/shift"));
}

static void only_one_space_group_makes_volumes(void **state)
{
    (void)state;
    mrc_store("stack.mrc", noise("16x16x20", 99));
    mrc_store("volumes.mrc", noise("2x16x16x20", 99));
    mrc_store("volume.mrc", noise("1x16x16x20", 99));
    assert_string_equal(shifts_of("stack.mrc"), "16x2");
    assert_string_equal(shifts_of("stack.mrc --axes zyx"), "1x3");
    assert_string_equal(shifts_of("volumes.mrc"), "2x3");
    assert_string_equal(shifts_of("volume.mrc"), "1x3");
    assert_string_equal(shifts_of("volume.mrc --axes zyx"), "1x3");
    assert_string_equal(shifts_of("volume.mrc --axes tyx"), "1x16x2");
}

static void a_cell_gives_the_pixel_size_along_its_own_axis(void **state)
{
    (void)state;
    mrc_store("in.mrc", noise("2x40x40", 99));
    expect_part(slabcorr_succeeds("flow in.mrc --window 16").err, "size is 2.5angstrom");
    patch_file("in.mrc", AT_CELL, 0x43200000); /* 160 */
    expect_part(slabcorr_succeeds("flow in.mrc --window 16").err, "size is 2.5x4angstrom");
    expect_part(slabcorr_succeeds("flow in.mrc --window 16 --axes txy").err,
                "size is 4x2.5angstrom");
    patch_file("in.mrc", AT_CELL, 0xC3200000);
    assert_int_equal(occurrences(slabcorr_succeeds("flow in.mrc --window 16").err, "size is"), 0);
}

static void other_modes_are_refused_by_name(void **state)
{
    (void)state;
    mrc_store_as("in.mrc", noise("3x7x9", 9), 4, PIXEL_F64, false);
    expect_stop(STATUS_REFUSED, "in.mrc", "in.mrc", "complex");
    patch_file("in.mrc", AT_MODE, 16);
    expect_stop(STATUS_REFUSED, "in.mrc", "in.mrc", "mode 16");
    patch_file("in.mrc", 0, 0);
    expect_stop(STATUS_REFUSED, "in.mrc", "in.mrc", "is no MRC file");
}

static void a_short_file_is_refused_and_a_long_one_pointed_out(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x7x9", 99);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "in.mrc" : "in.npy";
        size_t size = 0;
        (i ? mrc_store : npy_store)(name, stack);
        const char *bytes = read_file(name, &size);
        append_file(name, bytes, 2 * 7 * 9);
        expect_part(slabcorr_succeeds("match %s --template gauss:0.5 -q", name).err, "left out");
        const size_t lengths[] = {size - 1, 40, 9, 0};
        for (size_t cut = 0; cut < ARRAY_LENGTH(lengths); cut++) {
            assert_int_equal(truncate(name, (off_t)lengths[cut]), 0);
            expect_stop(STATUS_REFUSED, name, name, "truncated");
        }
    }
}

static void hdf5_is_read_whatever_its_suffix(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x7x9", 99);
    static const char *const names[] = {"in.map", "in.npy", "in.tif"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        dataset_store(names[i], "images", stack, H5T_NATIVE_UINT8);
        expect_read(names[i], stack, FAST_PATH);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(npy_is_read_in_every_type_order_and_version),
    cmocka_unit_test(npy_that_is_no_image_is_refused_by_name),
    cmocka_unit_test(mrc_is_read_in_every_mode_and_byte_order),
    cmocka_unit_test(only_imod_makes_bytes_unsigned),
    cmocka_unit_test(only_one_space_group_makes_volumes),
    cmocka_unit_test(a_cell_gives_the_pixel_size_along_its_own_axis),
    cmocka_unit_test(other_modes_are_refused_by_name),
    cmocka_unit_test(a_short_file_is_refused_and_a_long_one_pointed_out),
    cmocka_unit_test(hdf5_is_read_whatever_its_suffix),
};

SUITE(flat_files, tests, false);
