#include <string.h>

#include "config.h"
#include "input/reading.h"
#include "input/user_files.h"

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

static struct test_dataset noise(const char *extents)
{
    struct random random = test_random(1);
    return dataset_random(&random, extents, 999);
}

/* The tests' JSON has single quotes. */
static void write_json_file(const char *path, const char *text)
{
    char *json = test_text("%s", text);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    succeeded(shell("mkdir -p \"$(dirname '%s')\"", path));
    write_text_file(path, json);
}

static void write_version_3(const char *chunks, const char *codecs)
{
    write_json_file("in.zarr/zarr.json",
                    test_text("{'zarr_format': 3, 'node_type': 'array', 'shape': [3, 6, 10], "
                              "'data_type': 'uint16', 'fill_value': 7, 'chunk_key_encoding': "
                              "{'name': 'default'}, 'chunk_grid': {'name': 'regular', "
                              "'configuration': {'chunk_shape': [%s]}}, 'codecs': [%s]}",
                              chunks, codecs));
}

static void write_chunk(size_t frame, const void *bytes, size_t size)
{
    succeeded(shell("mkdir -p in.zarr/c/%zu/0", frame));
    write_file(test_text("in.zarr/c/%zu/0/0", frame), bytes, size);
}

static void fill_frame(struct test_dataset frame)
{
    for (size_t i = 0; i < frame.count; i++)
        frame.values[i] = 7;
}

static void an_absent_chunk_is_the_fill_value_and_a_damaged_one_is_not(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x6x10");
    zarr_store("in.zarr", stack);
    expect_read("in.zarr/", stack, FAST_PATH);
    succeeded(shell("rm in.zarr/1.0.0"));
    fill_frame(frame_of(stack, 1));
    expect_read("in.zarr", stack, FAST_PATH);
    static const char *const cases[][2] = {{"ln -s lost", "No such file"},
                                           {"touch", "empty"},
                                           {"truncate -s 100", "100 bytes instead of 120"},
                                           {"truncate -s 130", "130 bytes instead of 120"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        succeeded(shell("rm -f in.zarr/1.0.0; %s in.zarr/1.0.0", cases[i][0]));
        expect_stop(STATUS_FAILED, "in.zarr", "in.zarr", cases[i][1]);
    }
    slabcorr_succeeds("match in.zarr --template gauss:0.5 --on-bad-chunk skip");
    assert_true(dataset_load("out.h5", "/match/status").values[1] != 0);
}

static void chunks_may_be_transposed_and_big_endian(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x6x10");
    write_version_3("1, 6, 10", "{'name': 'transpose', 'configuration': {'order': [1, 0, 2]}}, "
                                "{'name': 'transpose', 'configuration': {'order': [2, 0, 1]}}, "
                                "{'name': 'bytes', 'configuration': {'endian': 'big'}}");
    for (size_t i = 0; i < 3; i++)
        write_chunk(i, stored_values(reversed_axes(frame_of(stack, i)), PIXEL_U16, true), 120);
    expect_read("in.zarr", stack, FAST_PATH);
    write_json_file(
        "old.zarr/.zarray",
        "{'zarr_format': 2, 'shape': [3, 6, 10], 'chunks': [3, 6, 10], "
        "'dtype': '>f4', 'order': 'F', 'fill_value': 'NaN', 'dimension_separator': '/'}");
    succeeded(shell("mkdir -p old.zarr/0/0"));
    write_file("old.zarr/0/0/0", stored_values(reversed_axes(stack), PIXEL_F32, true),
               4 * stack.count);
    expect_read("old.zarr", stack, FAST_PATH);
}

static const char *identity_on(int threads)
{
    slabcorr_succeeds("match in.zarr --template gauss:0.5 --threads %d", threads);
    return attribute_text("out.h5", "/match", "identity");
}

static void every_chunk_counts_once_on_any_number_of_threads(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x6x10");
    write_version_3("1, 6, 10", "'bytes'");
    for (size_t i = 0; i < 3; i++)
        write_chunk(i, stored_values(frame_of(stack, i), PIXEL_U16, false), 120);
    succeeded(shell("ln -s .. in.zarr/c/7; ln -s ../.. in.zarr/c/0/7"));
    const char *before = identity_on(1);
    assert_non_null(strstr(before, "= 4 files"));
    for (int frame = 0; frame < 3; frame++) {
        assert_string_equal(identity_on(2 + 4 * frame), before);
        succeeded(shell("touch -d yesterday in.zarr/c/%d/0/0", frame));
        const char *after = identity_on(3);
        assert_string_not_equal(after, before);
        before = after;
    }
}

#ifdef HAVE_LIBDEFLATE
static void gzip_and_zlib_are_told_apart(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x6x10");
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
    for (int is_gzip = 0; is_gzip < 2; is_gzip++) {
        write_version_3("1, 6, 10",
                        is_gzip ? "'bytes', {'name': 'gzip'}" : "'bytes', 'numcodecs.zlib'");
        for (size_t i = 0; i < 3; i++) {
            uint8_t packed[300];
            write_chunk(i, packed,
                        (is_gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
                            compressor, stored_values(frame_of(stack, i), PIXEL_U16, false), 120,
                            packed, sizeof packed));
        }
        expect_read("in.zarr", stack, FAST_PATH);
    }
    libdeflate_free_compressor(compressor);
}
#endif

#ifdef HAVE_ISAL
/* Returns the size with it. */
static size_t add_crc32c(uint8_t *bytes, size_t size)
{
    uint32_t sum = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * size; bit++)
        sum = sum >> 1 ^ ((sum ^ bytes[bit / 8] >> bit % 8) & 1 ? 0x82F63B78 : 0);
    for (size_t i = 0; i < 4; i++)
        bytes[size + i] = (uint8_t)(~sum >> 8 * i);
    return size + 4;
}

/* One shard for four frames, of which the second is absent, stored backwards. */
static void write_shard(struct test_dataset stack, bool index_is_first)
{
    enum { CHUNK = 124, INDEX = 4 * 16 + 4 };
    uint8_t shard[2 * CHUNK + INDEX], *index = shard + (index_is_first ? 0 : 2 * CHUNK);
    memset(index, 0xFF, INDEX);
    for (size_t frame = 0; frame < 3; frame += 2) {
        size_t address = (index_is_first ? INDEX : 0) + (frame ? 0 : CHUNK);
        memcpy(shard + address, stored_values(frame_of(stack, frame), PIXEL_U16, false), 120);
        double entry[] = {(double)address, (double)add_crc32c(shard + address, 120)};
        memcpy(index + 16 * frame,
               stored_values((struct test_dataset){.count = 2, .values = entry}, PIXEL_U64, false),
               16);
    }
    add_crc32c(index, INDEX - 4);
    write_version_3("4, 6, 10",
                    test_text("{'name': 'sharding_indexed', 'configuration': {'chunk_shape': "
                              "[1, 6, 10], 'codecs': ['bytes', 'crc32c'], 'index_codecs': "
                              "['bytes', 'crc32c'], 'index_location': '%s'}}",
                              index_is_first ? "start" : "end"));
    write_chunk(0, shard, sizeof shard);
}

static void shards_are_read_and_both_checksums_checked(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x6x10");
    fill_frame(frame_of(stack, 1));
    for (int index_is_first = 0; index_is_first < 2; index_is_first++) {
        write_shard(stack, index_is_first);
        expect_read("in.zarr", stack, FAST_PATH);
        patch_file("in.zarr/c/0/0/0", 0, UINT32_MAX);
        expect_stop(STATUS_FAILED, "in.zarr", "in.zarr",
                    index_is_first ? "checksum of its index" : "checksum is wrong");
    }
    write_shard(stack, true);
    succeeded(shell("truncate -s -1 in.zarr/c/0/0/0"));
    expect_stop(STATUS_FAILED, "in.zarr", "c/0/0/0", "truncated");
}
#endif

static void what_cannot_be_read_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"1, 6, 10", "'bytes', 'numcodecs.lzma'", "numcodecs.lzma"},
        {"1, 6, 10", "'numcodecs.delta', 'bytes'", "numcodecs.delta"},
        {"1, 6, 10", "", "lack 'bytes'"},
        {"1, 6, 10", "'sharding_indexed', 'gzip'", "sharding_indexed"},
        {"1, 6, 10", "{'name': 'transpose', 'configuration': {'order': [0, 0, 1]}}", "order"},
        {"0, 6, 10", "'bytes'", "chunk_shape"},
        {"1, 6", "'bytes'", "chunk_shape"},
        {"1, 6,", "'bytes'", "not valid JSON"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        write_version_3(cases[i][0], cases[i][1]);
        expect_stop(STATUS_REFUSED, "in.zarr", "in.zarr", cases[i][2]);
    }
}

static void a_group_means_its_only_stack(void **state)
{
    (void)state;
    struct test_dataset stack = noise("3x6x10");
    write_json_file("in.zarr/.zgroup", "{'zarr_format': 2}");
    write_json_file("in.zarr/.zattrs", "{'range': [-Infinity, NaN], 'a \\' NaN': Infinity}");
    write_json_file("in.zarr/scan/.zgroup", "{'zarr_format': 2}");
    expect_stop(STATUS_REFUSED, "in.zarr", "in.zarr", "no array");
    zarr_store("in.zarr/mask", noise("6x10"));
    zarr_store("in.zarr/scan/frames", stack);
    expect_read("in.zarr", stack, FAST_PATH);
    slabcorr_succeeds("match in.zarr --template gauss:0.5");
    expect_part(attribute_text("out.h5", "/match", "config"), "/in.zarr:/scan/frames\n");
    zarr_store("in.zarr/darks", noise("2x6x10"));
    expect_stop(STATUS_REFUSED, "in.zarr", "in.zarr", "(/darks, /scan/frames)");
    expect_read("in.zarr:/scan", stack, FAST_PATH);
    expect_stop(STATUS_REFUSED, "in.zarr:/lost", "in.zarr/lost", "no Zarr group or array");
    assert_int_equal(occurrences(succeeded(shell("slabcorr inspect in.zarr")).out, "uint16"), 3);
    succeeded(shell("ln -s . in.zarr/loop"));
    expect_stop(STATUS_REFUSED, "in.zarr", "in.zarr", "16 levels");
}

static void an_ome_level_has_its_axes_however_it_is_named(void **state)
{
    (void)state;
    write_json_file("in.zarr/.zgroup", "{'zarr_format': 2}");
    write_json_file(
        "in.zarr/.zattrs",
        "{'multiscales': [{'axes': [{'name': 't', 'type': 'time', 'unit': 'millisecond'}, {'name': "
        "'dye', 'type': 'channel'}, {'name': 'z', 'type': 'space'}, {'name': 'y', 'type': 'space', "
        "'unit': 'nanometer'}, {'name': 'x', 'type': 'space', 'unit': 'nanometer'}], 'datasets': ["
        "{'path': 'a', 'coordinateTransformations': [{'type': 'scale', 'scale': [1, 1, 1, 8, 8]}]},"
        "{'path': 'b', 'coordinateTransformations': [{'type': 'scale', 'scale': [1, 1, 1, 4, 4]}]}"
        "], 'coordinateTransformations': [{'type': 'scale', 'scale': [20, 1, 1, 2, 2]}]}]}");
    zarr_store("in.zarr/a", noise("3x2x1x20x20"));
    zarr_store("in.zarr/b", noise("3x2x1x40x40"));
    static const char *const cases[][2] = {
        {"in.zarr", "8nm"}, {"in.zarr:/a", "16nm"}, {"in.zarr/a", "16nm"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        slabcorr_refuses("--channel", "flow %s --window 16", cases[i][0]);
        slabcorr_succeeds("flow %s --window 16 --channel 1", cases[i][0]);
        const char *config = attribute_text("out.h5", "/flow", "config");
        expect_part(config, test_text("pixel-size = %s\ntime-step = 20ms\n", cases[i][1]));
        expect_part(config, "axes = tcyx\n");
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(an_absent_chunk_is_the_fill_value_and_a_damaged_one_is_not),
    cmocka_unit_test(every_chunk_counts_once_on_any_number_of_threads),
    cmocka_unit_test(chunks_may_be_transposed_and_big_endian),
#ifdef HAVE_LIBDEFLATE
    cmocka_unit_test(gzip_and_zlib_are_told_apart),
#endif
#ifdef HAVE_ISAL
    cmocka_unit_test(shards_are_read_and_both_checksums_checked),
#endif
    cmocka_unit_test(what_cannot_be_read_is_refused_by_name),
    cmocka_unit_test(a_group_means_its_only_stack),
    cmocka_unit_test(an_ome_level_has_its_axes_however_it_is_named),
};

SUITE(zarr, tests, false);
