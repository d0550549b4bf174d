/* Results with a compressed dataset, and what may befall the compression. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/hdf5/result/result_target.h"
#include "regression/background.h"
#include "support/datasets.h"

#define ALIGN "align in.h5:/images --write-images --reference first --devices cpu"
#define COMPRESS ALIGN " --compress"
#define BY_SHIFTS "align in.h5:/images --write-images --shifts shifts.h5 --devices cpu"
#define IMAGES "/align/images"
#define COMPRESSED "out.h5.partial.packed"

enum { POLL_MICROSECONDS = 500 };

/* Every frame is the same, so none is flagged and filled. */
static void make_input(const char *extents, size_t frame_count, hid_t type)
{
    struct random random = test_random(1);
    struct test_dataset images = dataset_random(&random, extents, 250);
    for (size_t i = images.count / frame_count; i < images.count; i++)
        images.values[i] = images.values[i - images.count / frame_count] + (i % 97 == 0);
    shell("rm -f in.h5* out.h5* plain.h5");
    dataset_store("in.h5", "images", images, type);
}

static void succeed(const char *arguments)
{
    expect_outcome(slabcorr("%s", arguments), 0, "");
}

static void expect_chunks(const char *name, const char *path, const char *extents)
{
    hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT), creation = H5Dget_create_plist(dataset);
    struct test_dataset chunk = {0};
    assert_int_equal(H5Pget_layout(creation), H5D_CHUNKED);
    chunk.rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk.extents);
    assert_string_equal(dataset_extents(chunk), extents);
    static const H5Z_filter_t filters[] = {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE};
    assert_int_equal(H5Pget_nfilters(creation), ARRAY_LENGTH(filters));
    for (unsigned i = 0; i < ARRAY_LENGTH(filters); i++)
        assert_int_equal(H5Pget_filter2(creation, i, NULL, NULL, NULL, 0, NULL, NULL), filters[i]);
    H5Pclose(creation);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void expect_plain_images(const char *file, const char *path)
{
    struct test_dataset found = dataset_load(file, path), plain = dataset_load("plain.h5", IMAGES);
    assert_string_equal(dataset_extents(found), dataset_extents(plain));
    assert_memory_equal(found.values, plain.values, plain.count * sizeof(double));
}

static void a_frame_is_a_chunk_and_keeps_its_values(void **state)
{
    (void)state;
    const struct {
        const char *extents, *options, *chunk;
        size_t frames;
        hid_t type;
    } cases[] = {
        {"5x33x47", "", "1x33x47", 5, H5T_NATIVE_UINT8},
        {"5x33x47", "--roi 1:30,2:40", "1x29x38", 5, H5T_NATIVE_DOUBLE},
        {"33x47", "", "1x33x47", 1, H5T_NATIVE_INT32},
        {"3x4x33x47", "", "1x1x33x47", 12, H5T_NATIVE_UINT16},
        {"3x17x20x23", "--axes tzyx", "1x17x20x23", 3, H5T_NATIVE_FLOAT},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        make_input(cases[i].extents, cases[i].frames, cases[i].type);
        succeed(test_text(ALIGN " %s -o plain.h5", cases[i].options));
        succeed(test_text(COMPRESS " %s -o out.h5", cases[i].options));
        expect_same_results("out.h5", "plain.h5", "/align");
        expect_chunks("out.h5", IMAGES, cases[i].chunk);
        expect_no_leftovers();
    }
}

/* Large frames are moved by the shifts of small ones, which saves measuring them. */
static void make_large_input(const char *small, const char *large, const char *options)
{
    make_input(small, 2, H5T_NATIVE_DOUBLE);
    succeed(test_text(ALIGN " %s -o shifts.h5 --overwrite", options));
    make_input(large, 2, H5T_NATIVE_DOUBLE);
    succeed(test_text(BY_SHIFTS " %s -o plain.h5", options));
}

static void a_large_volume_is_split_along_its_slowest_axis(void **state)
{
    (void)state;
    make_large_input("2x16x20x20", "2x33x256x257", "--axes tzyx");
    succeed(BY_SHIFTS " --axes tzyx --compress -o out.h5");
    expect_chunks("out.h5", IMAGES, "1x17x256x257");
    expect_plain_images("out.h5", IMAGES);
}

static void a_signal_stops_the_compression(void **state)
{
    (void)state;
    make_large_input("2x20x20", "2x2049x1100", "");
    static const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        pid_t child = background_start("\"$SLABCORR\" " BY_SHIFTS
                                       " --compress -o out.h5 --resume --threads 1");
        while (!file_exists(COMPRESSED) && waitpid(child, NULL, WNOHANG) == 0)
            usleep(POLL_MICROSECONDS);
        assert_true(file_exists(COMPRESSED));
        kill(child, signals[i]);
        expect_outcome(background_finish(child), STATUS_SIGNAL_BASE + signals[i],
                       "2 of 2 frames are safe in out.h5.partial");
        assert_false(file_exists(COMPRESSED) || file_exists("out.h5"));
    }
    succeed(BY_SHIFTS " --compress -o out.h5 --resume");
    expect_chunks("out.h5", IMAGES, "1x1025x1100");
    expect_plain_images("out.h5", IMAGES);
    assert_non_null(strstr(attribute_text("out.h5", "/align", "command"), "--threads 1"));
    expect_no_leftovers();
}

static herr_t expect_attribute(hid_t object, const char *name, const H5A_info_t *info, void *path)
{
    (void)info;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING) {
        for (size_t i = 0; i < (size_t)H5Sget_simple_extent_npoints(space); i++)
            assert_true(attribute_number("out.h5", path, name, i) ==
                        attribute_number("plain.h5", path, name, i));
    } else if (strstr("command config identity", name)) {
        assert_non_null(strstr(attribute_text("out.h5", path, name), "compress"));
    } else {
        assert_string_equal(attribute_text("out.h5", path, name),
                            attribute_text("plain.h5", path, name));
    }
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return 0;
}

static void every_attribute_is_kept(void **state)
{
    (void)state;
    make_input("3x40x40", 3, H5T_NATIVE_UINT16);
    succeed(ALIGN " --roi 3:35,5:37 -o plain.h5");
    succeed(COMPRESS " --roi 3:35,5:37 -o out.h5");
    char paths[][32] = {"/align", IMAGES, "/align/mean", "/align/shift", "/align/status"};
    hid_t file = H5Fopen("plain.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
        assert_int_equal(H5Aiterate_by_name(file, paths[i], H5_INDEX_NAME, H5_ITER_INC, NULL,
                                            expect_attribute, paths[i], H5P_DEFAULT),
                         0);
    H5Fclose(file);
}

static void find_chunks(const char *name, haddr_t *addresses, size_t count)
{
    hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, IMAGES, H5P_DEFAULT);
    for (size_t i = 0; i < count; i++) {
        hsize_t corner[] = {i, 0, 0}, bytes = 0;
        unsigned skipped = 0;
        assert_int_equal(
            H5Dget_chunk_info_by_coord(dataset, corner, &skipped, &addresses[i], &bytes), 0);
    }
    H5Dclose(dataset);
    H5Fclose(file);
}

/* The frames fill several rounds of the compressor. */
static void the_threads_do_not_change_the_file(void **state)
{
    (void)state;
    enum { FRAMES = 110 };
    make_input("110x128x128", FRAMES, H5T_NATIVE_DOUBLE);
    succeed(ALIGN " -o plain.h5");
    haddr_t addresses[2][FRAMES];
    for (int i = 0; i < 2; i++) {
        succeed(test_text(COMPRESS " -o out.h5 --overwrite --threads %d", 1 + 2 * i));
        expect_plain_images("out.h5", IMAGES);
        find_chunks("out.h5", addresses[i], FRAMES);
    }
    assert_memory_equal(addresses[0], addresses[1], sizeof addresses[0]);
}

static void a_result_in_place_is_compressed_too(void **state)
{
    (void)state;
    make_input("3x33x47", 3, H5T_NATIVE_UINT16);
    succeed(ALIGN " -o plain.h5");
    static const char *const hosts[] = {"in.h5", "in.h5", "out.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(hosts); i++) {
        succeed(test_text(COMPRESS " -o %s:/r --overwrite", hosts[i]));
        expect_plain_images(hosts[i], "/r" IMAGES);
        expect_chunks(hosts[i], "/r" IMAGES, "1x33x47");
        expect_no_leftovers();
    }
}

static void it_says_so_unless_quiet(void **state)
{
    (void)state;
    make_input("3x33x47", 3, H5T_NATIVE_UINT16);
    expect_outcome(slabcorr(COMPRESS " -o out.h5"), 0, "compressing");
    assert_string_equal(slabcorr(COMPRESS " -o out.h5 --overwrite --quiet").err, "");
    assert_null(strstr(slabcorr(ALIGN " -o plain.h5").err, "compressing"));
}

static void the_compressed_file_replaces_nothing(void **state)
{
    (void)state;
    make_input("3x33x47", 3, H5T_NATIVE_UINT16);
    expect_outcome(slabcorr(COMPRESS " -o out.h5 --trace " COMPRESSED), STATUS_REFUSED,
                   "would replace the result");
    shell("cp in.h5 " COMPRESSED);
    expect_outcome(slabcorr("align " COMPRESSED ":/images --write-images --compress -o out.h5"),
                   STATUS_REFUSED, "would replace the input");
    expect_outcome(shell("cmp in.h5 " COMPRESSED), 0, "");
}

static void a_result_does_not_replace_its_shifts(void **state)
{
    (void)state;
    make_input("3x33x47", 3, H5T_NATIVE_UINT16);
    succeed(ALIGN " -o out.h5:/r");
    succeed(ALIGN " -o out.h5:/");
    static const char *const uses[] = {"out.h5:/r -o out.h5:/r", "out.h5:/r/align -o out.h5:/r",
                                       "out.h5 -o out.h5:/"};
    for (size_t i = 0; i < ARRAY_LENGTH(uses); i++)
        expect_outcome(slabcorr("align in.h5:/images --overwrite --shifts %s", uses[i]),
                       STATUS_REFUSED, "would replace the input");
    succeed("align in.h5:/images --shifts out.h5:/r -o out.h5:/other");
}

static void expect_room_needed(const char *output, bool is_compressed, const char *size)
{
    struct result_description description = {
        .item_count = 1 << 20,
        .leading_count = 1,
        .leading = {1 << 20},
        .output_count = 1,
        .outputs = {{.type = PIXEL_U8,
                     .is_compressed = is_compressed,
                     .axis_count = 2,
                     .extents = {1 << 14, 1 << 14}}},
        .journal = {1 << 20, 1},
    };
    struct result_file result;
    assert_null(result_name(&result, output, "align"));
    result.description = &description;
    struct error *error = result_check_room(&result);
    assert_non_null(error);
    expect(strstr(error->message, size) != NULL, "no %s in: %s", size, error->message);
    error_free(error);
    result_close(&result);
}

static void the_room_includes_the_compressed_file(void **state)
{
    (void)state;
    expect_room_needed("out.h5", false, "needs 256");
    expect_room_needed("out.h5", true, "needs 51");
    expect_room_needed("out.h5:/r", true, "needs 769");
}

/* Strikes at every call from the first on the compressed file. Returns how many runs left that. */
static int try_every_call(const char *kind, const char *parent)
{
    const char *arguments =
        test_text(COMPRESS " --threads 2 --resume -o out.h5%s%s", *parent ? ":" : "", parent);
    const char *images = test_text("%s" IMAGES, parent);
    const char *compressed = *parent ? "out.h5.r.align.partial.packed" : COMPRESSED;
    for (int call = 1, left = 0;; call++) {
        shell("rm -f struck out.h5*");
        struct outcome outcome = shell("export FAULT_KIND=%s FAULT_AT=%d FAULT_FROM=%s; exec "
                                       "\"$SLABCORR_FAKES/../faulty_disk/slabcorr\" %s",
                                       kind, call, compressed, arguments);
        if (!file_exists("struck")) {
            expect_outcome(outcome, 0, "");
            assert_true(call > 10);
            return left;
        }
        if (!strstr(kind, "full"))
            expect_outcome(outcome, STATUS_SIGNAL_BASE + SIGKILL, "");
        else if (outcome.status != 0)
            expect_outcome(outcome, STATUS_FAILED, "--resume");
        left += file_exists(compressed);
        if (file_exists("out.h5"))
            expect_plain_images("out.h5", images);
        succeed(arguments);
        expect_plain_images("out.h5", images);
        expect_no_leftovers();
    }
}

static void a_kill_or_full_disk_while_compression_is_resumed(void **state)
{
    (void)state;
    make_input("3x20x21", 3, H5T_NATIVE_UINT16);
    succeed(ALIGN " -o plain.h5");
    assert_true(try_every_call("kill-all", "/r") > 0);
    assert_true(try_every_call("power-cut", "") > 0);
    assert_int_equal(try_every_call("full", "/r"), 0);
    assert_int_equal(try_every_call("full-once", ""), 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_frame_is_a_chunk_and_keeps_its_values),
    cmocka_unit_test(a_large_volume_is_split_along_its_slowest_axis),
    cmocka_unit_test(a_signal_stops_the_compression),
    cmocka_unit_test(every_attribute_is_kept),
    cmocka_unit_test(the_threads_do_not_change_the_file),
    cmocka_unit_test(a_result_in_place_is_compressed_too),
    cmocka_unit_test(it_says_so_unless_quiet),
    cmocka_unit_test(a_result_does_not_replace_its_shifts),
    cmocka_unit_test(the_room_includes_the_compressed_file),
    cmocka_unit_test(a_kill_or_full_disk_while_compression_is_resumed),
    cmocka_unit_test(the_compressed_file_replaces_nothing),
};
SUITE(compress, tests, false);
