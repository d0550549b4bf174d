/* One dataset, in every type, layout and filter. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/encoders.h"
#include "input/reading.h"
#include "io/reader.h"

static void every_type_keeps_its_range_in_both_byte_orders(void **state)
{
    (void)state;
    const struct {
        hid_t type;
        double least, most;
    } types[] = {
        {H5T_STD_U8LE, 0, 255},
        {H5T_STD_I8LE, -128, 127},
        {H5T_STD_U16LE, 0, 65535},
        {H5T_STD_I16LE, -32768, 32767},
        {H5T_STD_U32LE, 0, 0x1p32 - 1},
        {H5T_STD_I32LE, -0x1p31, 0x1p31 - 1},
        {H5T_STD_U64LE, 0, 0x1.8p63},
        {H5T_STD_I64LE, -0x1p62, 0x1.8p62},
        {H5T_IEEE_F32LE, -0x1p100, 0.15625},
        {H5T_IEEE_F64LE, -1e300, 0.1},
    };
    struct test_dataset stack = sample_stack();
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(types); i++) {
        hid_t type = H5Tcopy(types[i / 2].type);
        H5Tset_order(type, i % 2 ? H5T_ORDER_BE : H5T_ORDER_LE);
        stack.values[0] = types[i / 2].least;
        stack.values[stack.count - 1] = types[i / 2].most;
        expect_form_read(stack, (struct form){.type = type}, FAST_PATH);
        expect_form_read(stack, (struct form){type, "5x8x8", "shuffle gzip"}, FAST_PATH);
        H5Tclose(type);
    }
}

static void half_precision_is_read_directly(void **state)
{
    (void)state;
    hid_t half = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    struct test_dataset stack = sample_stack();
    stack.values[1] = -0.375;
    expect_form_read(stack, (struct form){.type = half}, FAST_PATH);
    expect_form_read(stack, (struct form){.type = half, .compact = true}, SLOW_PATH);
    H5Tclose(half);
}

static void unusual_numbers_are_converted_by_the_library(void **state)
{
    (void)state;
    hid_t twelve_bits = H5Tcopy(H5T_STD_U16BE);
    H5Tset_precision(twelve_bits, 12);
    H5Tset_offset(twelve_bits, 3);
    hid_t three_bytes = H5Tcopy(H5T_STD_I32LE);
    H5Tset_size(three_bytes, 3);
    struct test_dataset stack = sample_stack();
    expect_form_read(stack, (struct form){.type = twelve_bits}, SLOW_PATH);
    expect_form_read(stack, (struct form){twelve_bits, "1x21x19", "n-bit"}, SLOW_PATH);
    stack.values[5] = -70000;
    expect_form_read(stack, (struct form){.type = three_bytes}, SLOW_PATH);
    if (sizeof(long double) > sizeof(double))
        expect_form_read(stack, (struct form){.type = H5T_NATIVE_LDOUBLE}, SLOW_PATH);
    H5Tclose(three_bytes);
    H5Tclose(twelve_bits);
}

static void write_bytes(const char *file, const char *path, hid_t type, const void *bytes)
{
    hid_t id = H5Fopen(file, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(id, path, H5P_DEFAULT);
    assert_true(H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes) >= 0);
    H5Dclose(set);
    H5Fclose(id);
}

static void booleans_and_bit_fields_are_integers(void **state)
{
    (void)state;
    hid_t boolean = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(boolean, "FALSE", &(int8_t){0});
    H5Tenum_insert(boolean, "TRUE", &(int8_t){1});
    struct random random = test_random(0);
    struct test_dataset bits = dataset_random(&random, "9x7", 1);
    const uint8_t *bytes = pixels_of_type(bits.values, bits.count, PIXEL_U8);
    store_unwritten("in.h5", "/boolean", "9x7", boolean, H5P_DEFAULT);
    store_unwritten("in.h5", "/bits", "9x7", H5T_STD_B8LE, H5P_DEFAULT);
    write_bytes("in.h5", "/boolean", boolean, bytes);
    write_bytes("in.h5", "/bits", H5T_STD_B8LE, bytes);
    H5Tclose(boolean);
    expect_read("in.h5:/boolean", bits, FAST_PATH);
    expect_read("in.h5:/bits", bits, SLOW_PATH);
}

static void any_chunking_with_any_kind_of_index(void **state)
{
    (void)state;
    const char *chunkings[] = {"1x21x19", "5x21x19", "1x11x10", "12x8x8", "12x21x19", "7x1x19"};
    const unsigned unlimited[] = {0, 1, 4, 5};
    struct test_dataset stack = sample_stack();
    for (size_t i = 0; i < ARRAY_LENGTH(chunkings); i++)
        for (size_t j = 0; j < 4 * ARRAY_LENGTH(unlimited); j++)
            expect_form_read(stack,
                             (struct form){.chunks = chunkings[i],
                                           .filters = j & 1 ? "gzip" : NULL,
                                           .latest = j & 2,
                                           .unlimited = unlimited[j / 4]},
                             FAST_PATH);
    expect_form_read(stack,
                     (struct form){.chunks = "5x8x8", .latest = true, .early_allocation = true},
                     FAST_PATH);
    expect_form_read(stack, (struct form){.chunks = "64x32x32", .unlimited = 7}, FAST_PATH);
    expect_form_read(stack, (struct form){.compact = true}, SLOW_PATH);
}

static void every_compressor_alone_and_with_other_filters(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    const hid_t types[] = {H5T_STD_U8LE, H5T_STD_U16BE, H5T_STD_U32LE, H5T_IEEE_F64LE};
    expect_form_read(stack, (struct form){H5T_STD_U8LE, "1x21x19", "fletcher32"}, FAST_PATH);
    for (const char *const *name = compressor_names; *name; name++) {
        for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
            expect_form_read(stack, (struct form){types[i], "11x21x19", *name}, FAST_PATH);
            expect_form_read(stack, (struct form){types[i], "1x1x7", *name}, FAST_PATH);
        }
        expect_form_read(stack,
                         (struct form){0, "1x11x10", test_text("shuffle %s fletcher32", *name)},
                         FAST_PATH);
        expect_form_read(stack,
                         (struct form){0, "1x11x10", test_text("fletcher32 shuffle %s", *name)},
                         FAST_PATH);
    }
}

/* Scale-offset changes a chunk's size, so the compressor cannot take it from its parameters. */
static void every_compressor_serves_the_library_too(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    expect_form_read(stack, (struct form){0, "1x21x19", "scale-offset"}, SLOW_PATH);
    for (const char *const *name = compressor_names; *name; name++) {
        expect_form_read(stack, (struct form){0, "5x21x19", test_text("scale-offset %s", *name)},
                         SLOW_PATH);
        expect_form_read(stack, (struct form){0, "5x21x19", test_text("%s gzip", *name)},
                         SLOW_PATH);
    }
}

static void szip_is_left_to_the_library(void **state)
{
    (void)state;
    unsigned abilities = 0;
    if (H5Zfilter_avail(H5Z_FILTER_SZIP) > 0)
        H5Zget_filter_info(H5Z_FILTER_SZIP, &abilities);
    if (!(abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED))
        skip();
    expect_form_read(sample_stack(), (struct form){0, "1x21x19", "szip"}, SLOW_PATH);
}

/* The file is emptied after the first frame, so no chunk can have been read twice. */
static void staging_reads_chunks_along_time_once(void **state)
{
    (void)state;
    struct test_dataset stored = sample_stack();
    form_store("in.h5", "/frames", stored, (struct form){0, "12x8x8", "shuffle"});
    struct stack stack;
    struct input_log log = {0};
    expect_success(stack_open(&stack, "in.h5", &(struct selection){0}, &log));
    assert_int_equal(frames_sharing_chunks(&stack), SAMPLE_FRAMES);
    struct thread_pool pool;
    struct reader reader;
    struct frame_read read = {0};
    thread_pool_init(&pool, 1);
    expect_success(reader_open(&reader, &stack, &pool));
    expect_success(reader_stage(&reader, 1, MEBIBYTE));
    uint16_t *pixels = test_memory(stored.count, sizeof *pixels);
    for (size_t frame = 0; frame < SAMPLE_FRAMES; frame++) {
        expect_success(reader_start(&reader, &read, frame, 1, pixels + frame * SAMPLE_PIXELS));
        expect_success(reader_finish(&reader, &read));
        assert_int_equal(truncate("in.h5", 0), 0);
    }
    assert_memory_equal(pixels, pixels_of_type(stored.values, stored.count, PIXEL_U16),
                        stored.count * sizeof *pixels);
    frame_read_release(&read);
    reader_close(&reader);
    thread_pool_destroy(&pool);
    stack_close(&stack);
    input_log_release(&log);
}

static void chunks_may_skip_their_filters(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    for (const char *const *name = compressor_names; *name; name++) {
        struct form form = {0, "5x8x8", test_text("shuffle %s", *name), .skips_filters = true};
        expect_form_read(stack, form, FAST_PATH);
        form.raw_edges = form.latest = true;
        expect_form_read(stack, form, FAST_PATH);
    }

    form_store("in.h5", "/frames", dataset_make("12x21x19"), (struct form){0, "12x21x19", "gzip"});
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "/frames", H5P_DEFAULT);
    assert_true(H5Dwrite_chunk(set, H5P_DEFAULT, 1, (hsize_t[]){0, 0, 0}, 2 * stack.count,
                               pixels_of_type(stack.values, stack.count, PIXEL_U16)) >= 0);
    H5Dclose(set);
    H5Fclose(file);
    expect_read("in.h5", stack, FAST_PATH);
}

static void what_was_never_written_is_the_fill_value(void **state)
{
    (void)state;
    const size_t unwritten[] = {3, SAMPLE_FRAMES};
    for (size_t i = 0; i < 8 * ARRAY_LENGTH(unwritten); i++) {
        struct form form = {i & 1 ? H5T_STD_U16BE : H5T_STD_U16LE,
                            "2x11x10",
                            i & 2 ? "gzip" : NULL,
                            .latest = i & 4,
                            .unwritten = unwritten[i / 8],
                            .fill = 300};
        struct test_dataset stack = sample_stack();
        for (size_t j = 0; j < form.unwritten * SAMPLE_PIXELS; j++)
            stack.values[stack.count - 1 - j] = form.fill;
        expect_form_read(stack, form, FAST_PATH);
        form.chunks = NULL;
        form.user_block = 512;
        expect_form_read(stack, form, form.unwritten == SAMPLE_FRAMES ? SLOW_PATH : FAST_PATH);
    }
}

static void a_user_block_moves_every_address(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    expect_form_read(stack, (struct form){.user_block = 512}, FAST_PATH);
    expect_form_read(stack, (struct form){.chunks = "1x21x19", .user_block = 4096}, FAST_PATH);
    expect_form_read(stack, (struct form){0, "5x8x8", "gzip", .latest = true, .user_block = 512},
                     FAST_PATH);
}

static void raw_files_are_found_beside_their_file_and_checked(void **state)
{
    (void)state;
    struct test_dataset stack = sample_stack();
    const uint8_t *bytes = pixels_of_type(stack.values, stack.count, PIXEL_U8);
    mkdir("run", 0777);
    write_file("run/first.raw", bytes, 1000);
    write_file("run/second.raw", bytes + 900, stack.count - 900);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_external(creation, "first.raw", 0, 1000);
    H5Pset_external(creation, "second.raw", 100, H5F_UNLIMITED);
    store_unwritten("run/in.h5", "/frames", "12x21x19", H5T_STD_U8LE, creation);
    H5Pclose(creation);
    expect_read("run/in.h5", stack, SLOW_PATH);

    assert_int_equal(truncate("run/second.raw", (off_t)stack.count - 901), 0);
    expect_refusal(try_reading("run/in.h5"), "second.raw is truncated");
    remove("run/first.raw");
    expect_refusal(try_reading("run/in.h5"), "cannot open its raw file run/first.raw");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_type_keeps_its_range_in_both_byte_orders),
    cmocka_unit_test(half_precision_is_read_directly),
    cmocka_unit_test(unusual_numbers_are_converted_by_the_library),
    cmocka_unit_test(booleans_and_bit_fields_are_integers),
    cmocka_unit_test(any_chunking_with_any_kind_of_index),
    cmocka_unit_test(every_compressor_alone_and_with_other_filters),
    cmocka_unit_test(every_compressor_serves_the_library_too),
    cmocka_unit_test(szip_is_left_to_the_library),
    cmocka_unit_test(staging_reads_chunks_along_time_once),
    cmocka_unit_test(chunks_may_skip_their_filters),
    cmocka_unit_test(what_was_never_written_is_the_fill_value),
    cmocka_unit_test(a_user_block_moves_every_address),
    cmocka_unit_test(raw_files_are_found_beside_their_file_and_checked),
};

SUITE(input_storage, tests, false);
