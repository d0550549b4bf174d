/* Bitshuffle-LZ4 that a GPU decodes. The run for the CPU uses the fake GPUs. With --transfer mapped
 * the host decodes and the same kernels analyse, so that gives the bits to expect. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "codec/codec.h"
#include "device/device.h"
#include "input/forms.h"
#include "support/command.h"

#define MATCH "match in.h5 --template gauss:1.5 --write-map"
#define LZ4 "bitshuffle-lz4"
enum { FRAMES = 24, WIDTH = 71, PIXELS = 67 * WIDTH };

static struct test_dataset sparse_stack(void)
{
    if (!codec_for(FILTER_BITSHUFFLE) ||
        (device_under_test() == DEVICE_CPU && !getenv("SLABCORR_FAKES")))
        skip();
    struct random random = test_random(1);
    struct test_dataset stack = dataset_make("24x67x71");
    for (size_t i = 0; i < stack.count / 50; i++)
        stack.values[random_bits(&random) % stack.count]++;
    /* Spots that all frames share give align something to add to its mean. */
    for (int spot = 0; spot < 30; spot++) {
        size_t corner = random_bits(&random) % (PIXELS - WIDTH - 1);
        for (size_t at = corner; at < stack.count; at += PIXELS)
            for (size_t i = 0; i < 4; i++)
                stack.values[at + i / 2 * WIDTH + i % 2] += 2;
    }
    return stack;
}

static void store(struct test_dataset stack, struct form form)
{
    remove("in.h5");
    form_store("in.h5", "images", stack, form);
}

static struct outcome run_on_gpu(const char *arguments, const char *more)
{
    static int seed;
    const char *program =
        device_under_test() == DEVICE_CPU
            ? test_text("FAKE_CUDA_SEED=%d timeout 60 \"$SLABCORR_FAKES/slabcorr\"", seed++)
            : "slabcorr";
    return shell("%s %s %s %s --overwrite", program, arguments, more,
                 strstr(arguments, "--devices") ? "" : "--devices 0");
}

/* Returns how many frames' worth of bytes went to the first GPU. */
static double agrees_with_the_host(const char *arguments, size_t element)
{
    struct outcome host = run_on_gpu(arguments, "--transfer mapped -o host.h5");
    struct outcome gpu = run_on_gpu(arguments, "--stats stats.json -o out.h5");
    expect(host.status == 0 && gpu.status == 0, "%s: %s%s", arguments, host.err, gpu.err);
    expect_same_results("out.h5", "host.h5",
                        test_text("/%.*s", (int)strcspn(arguments, " "), arguments));
    return json_number(read_file("stats.json", NULL), "bytes_copied_in", 0) /
           (double)(PIXELS * element);
}

static void expect_decoded_on_gpu(const char *arguments, size_t element, double frames_read)
{
    double copied = agrees_with_the_host(arguments, element);
    expect(copied > 0 && copied < frames_read / 3, "%s: %g frames were copied", arguments, copied);
}

static void only_compressed_bytes_cross_the_bus(void **state)
{
    (void)state;
    struct test_dataset stack = sparse_stack();
    const hid_t types[] = {H5T_NATIVE_UINT8, H5T_NATIVE_INT32, H5T_NATIVE_UINT16};
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        store(stack, (struct form){types[i], "1x67x71", LZ4});
        expect_decoded_on_gpu(MATCH " --batch 5", H5Tget_size(types[i]), FRAMES);
    }
    expect_decoded_on_gpu(MATCH " --batch 1 --streams 1 --threads 1", 2, FRAMES);
    expect_decoded_on_gpu(MATCH " --batch 2 --streams 4", 2, FRAMES);
    double just_enough = json_number(read_file("stats.json", NULL), "arena_bytes", 0);
    expect_decoded_on_gpu(test_text(MATCH " --batch 2 --memory %.0f", just_enough), 2, FRAMES);
    expect_decoded_on_gpu(MATCH " --batch 2 --devices 0,0", 2, FRAMES);
    expect_decoded_on_gpu(MATCH " --frames 1::2", 2, FRAMES / 2.0);
    expect_decoded_on_gpu("flow in.h5 --window 32 --pairs first --batch 12", 2, FRAMES);

    store(stack, (struct form){.chunks = "3x67x71", .filters = LZ4, .user_block = 512});
    expect_decoded_on_gpu(MATCH " --batch 6", 2, FRAMES);
    store(reshaped(stack, "4x6x67x71"), (struct form){.chunks = "1x2x67x71", .filters = LZ4});
    expect_decoded_on_gpu(MATCH " --batch 4", 2, FRAMES);
    store_detector_run("run", stack, H5T_NATIVE_UINT32);
    expect_decoded_on_gpu("match run_master.h5 --template gauss:1.5 --write-map --batch 7", 4,
                          FRAMES);
}

static void the_host_decodes_all_else(void **state)
{
    (void)state;
    struct test_dataset stack = sparse_stack();
    const struct form forms[] = {
        {H5T_STD_U16BE, "1x67x71", LZ4},
        {.chunks = "1x67x40", .filters = LZ4},
        {.chunks = "1x67x71", .filters = LZ4 " fletcher32"},
        {.chunks = "1x67x71", .filters = LZ4, .skips_filters = true},
        {.chunks = "1x67x71", .filters = LZ4 "-small-blocks"},
        {.chunks = "2x67x71", .filters = LZ4 "-large-blocks"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
        store(stack, forms[i]);
        expect_near(agrees_with_the_host(MATCH " --batch 4", 2), FRAMES, 0);
    }
    store(stack, (struct form){.chunks = "1x67x71", .filters = LZ4});
    agrees_with_the_host(MATCH " --roi 1:,:", 2);
    agrees_with_the_host(MATCH " --axes txy", 2);

    struct random random = test_random(2);
    store(dataset_random(&random, "24x67x71", UINT16_MAX),
          (struct form){.chunks = "1x67x71", .filters = LZ4});
    expect_near(agrees_with_the_host(MATCH " --batch 4", 2), FRAMES, 0);
}

static void odd_batches_alone_go_to_the_host(void **state)
{
    (void)state;
    struct test_dataset stack = sparse_stack();
    store(stack, (struct form){.chunks = "1x67x71", .filters = LZ4, .unwritten = 1, .fill = 3});
    expect_decoded_on_gpu(MATCH " --batch 2", 2, FRAMES);
    store(stack, (struct form){.chunks = "5x67x71", .filters = LZ4, .raw_edges = true});
    expect_decoded_on_gpu(MATCH " --batch 5", 2, FRAMES);
    agrees_with_the_host(MATCH " --batch 5 --frames 2:", 2);
}

/* Sets a byte of a stored chunk, and cuts some off its end. */
static void damage_chunk(size_t frame, size_t at, uint8_t value, size_t cut)
{
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "images", H5P_DEFAULT);
    hsize_t corner[3] = {frame}, bytes = 0;
    haddr_t address = 0;
    unsigned mask = 0;
    assert_true(H5Dget_chunk_info_by_coord(set, corner, &mask, &address, &bytes) >= 0);
    char *chunk = read_file("in.h5", NULL) + address;
    chunk[at] = (char)value;
    assert_true(H5Dwrite_chunk(set, H5P_DEFAULT, 0, corner, bytes - cut, chunk) >= 0);
    H5Dclose(set);
    H5Fclose(file);
}

static void damage_ends_as_it_does_on_the_host(void **state)
{
    (void)state;
    enum { HEADER = 6, FIRST_LENGTH = 13, FIRST_TOKEN = 16 };
    /* Only the GPU can see the last: a block that starts with a match. */
    const size_t damages[][3] = {{HEADER, 1, 0}, {FIRST_LENGTH, 1, 0}, {0, 0, 1}, {FIRST_TOKEN}};
    struct test_dataset stack = sparse_stack();
    for (size_t i = 0; i < ARRAY_LENGTH(damages); i++) {
        store(stack, (struct form){.chunks = "1x67x71", .filters = LZ4});
        damage_chunk(13, damages[i][0], (uint8_t)damages[i][1], damages[i][2]);
        struct outcome host = run_on_gpu(MATCH " --batch 2", "--transfer mapped -o bad.h5");
        struct outcome gpu = run_on_gpu(MATCH " --batch 2", "-o bad.h5");
        assert_int_equal(gpu.status, STATUS_FAILED);
        expect_part(gpu.err, "in.h5:/images: the chunk at (13,0,0): its compressed data");
        assert_string_equal(gpu.err, host.err);
        assert_false(file_exists("bad.h5"));

        expect_decoded_on_gpu(MATCH " --batch 2 --on-bad-chunk skip", 2, FRAMES);
        expect_near(json_number(read_file("stats.json", NULL), "unreadable_items", 0), 1, 0);
    }
}

static void a_faulty_block_reaches_no_sum(void **state)
{
    (void)state;
    store(sparse_stack(), (struct form){.chunks = "1x67x71", .filters = LZ4});
    damage_chunk(13, 16, 0, 0);
    agrees_with_the_host("align in.h5 --batch 2 --on-bad-chunk skip", 2);
    struct test_dataset status = dataset_load("out.h5", "/align/status");
    for (size_t frame = 0; frame < FRAMES; frame++)
        expect((status.values[frame] != 0) == (frame == 13), "frame %zu has status %g", frame,
               status.values[frame]);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(only_compressed_bytes_cross_the_bus),
    cmocka_unit_test(the_host_decodes_all_else),
    cmocka_unit_test(odd_batches_alone_go_to_the_host),
    cmocka_unit_test(damage_ends_as_it_does_on_the_host),
    cmocka_unit_test(a_faulty_block_reaches_no_sum),
};
SUITE(gpu_decoding, tests, true);
