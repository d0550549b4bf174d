/* Files that cannot be read give a message with the file, the dataset and the cause. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/encoders.h"
#include "input/reading.h"
#include "io/reader.h"

static void what_is_no_hdf5_file(void **state)
{
    (void)state;
    write_text_file("numpy.h5", "\x93NUMPY");
    write_text_file("notes.h5", "Run 7, second sample");
    mkdir("folder.h5", 0777);
    expect_stop(STATUS_REFUSED, "notes.h5:/frames", "notes.h5", "not an HDF5 file, nor TIFF");
    expect_stop(STATUS_REFUSED, "numpy.h5:/frames", "numpy.h5", "holds one array");
    expect_stop(STATUS_REFUSED, "folder.h5", "folder.h5", "a folder");
    expect_stop(STATUS_REFUSED, "absent.h5:/frames", "absent.h5", "No such file");
}

static void what_is_no_stack(void **state)
{
    (void)state;
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, 3);
    hid_t colour = H5Tcreate(H5T_COMPOUND, 2);
    H5Tinsert(colour, "r", 0, H5T_STD_U8LE);
    H5Tinsert(colour, "g", 1, H5T_STD_U8LE);
    store_unwritten("in.h5", "/captions", "4x9x9", text, H5P_DEFAULT);
    store_unwritten("in.h5", "/colour", "4x9x9", colour, H5P_DEFAULT);
    store_unwritten("in.h5", "/aborted", "0x9x9", H5T_STD_U8LE, H5P_DEFAULT);
    store_unwritten("in.h5", "/trace", "99", H5T_STD_U8LE, H5P_DEFAULT);
    store_unwritten("in.h5", "/exposure", "", H5T_STD_U8LE, H5P_DEFAULT);
    H5Tclose(colour);
    H5Tclose(text);
    const char *cases[][2] = {
        {"in.h5:/captions", "plain integers"}, {"in.h5:/colour", "plain integers"},
        {"in.h5:/aborted", "it is empty"},     {"in.h5:/trace", "it has 1 axis"},
        {"in.h5:/exposure", "a single value"}, {"in.h5:/mistyped", "there is no /mistyped"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_stop(STATUS_REFUSED, cases[i][0], cases[i][0], cases[i][1]);
}

static void a_truncated_file(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *file = test_text("%d.h5", i);
        form_store(file, "/frames", sample_stack(),
                   (struct form){.chunks = i & 1 ? "1x21x19" : NULL, .latest = i & 2});
        struct stack stack;
        struct input_log log = {0};
        expect_success(stack_open(&stack, file, &(struct selection){0}, &log));
        void *pixels = test_memory(stack.frame_count, stack_frame_bytes(&stack));
        expect_success(stack_read_now(&stack, 0, 1, pixels));

        size_t size = 0;
        read_file(file, &size);
        assert_int_equal(truncate(file, (off_t)size - SAMPLE_PIXELS), 0);
        expect_failure(stack_read_now(&stack, 0, stack.frame_count, pixels), "truncated");
        stack_close(&stack);
        input_log_release(&log);
        expect_stop(STATUS_REFUSED, file, file, "truncated");
    }
}

static void an_unknown_filter(void **state)
{
    (void)state;
    form_store("in.h5", "/frames", sample_stack(), (struct form){0, "1x21x19", "unknown"});
    expect_stop(STATUS_REFUSED, "in.h5", "in.h5:/frames", test_text("filter %d", UNKNOWN_FILTER));
}

/* Stores a stack, then keeps only `kept` of frame 6's chunk, and inverts its middle byte if asked.
 */
static void store_damaged(const char *file, const char *filters, double kept, bool inverted)
{
    form_store(file, "/frames", sample_stack(), (struct form){0, "1x21x19", filters});
    hid_t id = H5Fopen(file, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(id, "/frames", H5P_DEFAULT);
    const hsize_t corner[] = {6, 0, 0};
    haddr_t address = 0;
    hsize_t bytes = 0;
    unsigned mask = 0;
    assert_true(H5Dget_chunk_info_by_coord(set, corner, &mask, &address, &bytes) >= 0);
    char *chunk = read_file(file, NULL) + address;
    chunk[bytes / 2] ^= inverted ? 0xFF : 0;
    assert_true(H5Dwrite_chunk(set, H5P_DEFAULT, 0, corner, (size_t)(kept * bytes), chunk) >= 0);
    H5Dclose(set);
    H5Fclose(id);
}

static void a_corrupt_chunk(void **state)
{
    (void)state;
    const char *place = "/frames: the chunk at (6,0,0)";
    store_damaged("gzip.h5", "gzip", 1, true);
    expect_stop(STATUS_FAILED, "gzip.h5", "gzip.h5", place);
    store_damaged("sum.h5", "fletcher32", 1, true);
    expect_stop(STATUS_FAILED, "sum.h5", place, "checksum");
    expect_values(pixels_analysed("sum.h5 --frames 0:6"), frames_of(sample_stack(), 0, 1, 6), 1e-3);
}

static void a_short_chunk_of_any_compressor(void **state)
{
    (void)state;
    const double shares[] = {0.01, 0.5, 0.99};
    for (const char *const *name = compressor_names; *name; name++) {
        for (size_t i = 0; i < ARRAY_LENGTH(shares); i++) {
            const char *file = test_text("%s-%zu.h5", *name, i);
            store_damaged(file, *name, shares[i], false);
            expect_failure(try_reading(file), "the chunk at (6,0,0)");
        }
    }
}

/* The library finds no chunk either way, but this is not the same as none being written. */
static void a_damaged_chunk_index(void **state)
{
    (void)state;
    for (int latest = 0; latest < 2; latest++) {
        const char *file = latest ? "latest.h5" : "oldest.h5";
        form_store(file, "/frames", sample_stack(),
                   (struct form){.chunks = "1x21x19", .latest = latest});
        size_t size = 0;
        char *bytes = read_file(file, &size);
        const char *signature = latest ? "FADB" : "TREE\1";
        char *index = memmem(bytes, size, signature, strlen(signature));
        expect(index, "%s has no chunk index", file);
        *index = 'x';
        write_file(file, bytes, size);
        expect_stop(STATUS_FAILED, file, test_text("%s:/frames", file), "cannot read it");
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(what_is_no_hdf5_file),  cmocka_unit_test(what_is_no_stack),
    cmocka_unit_test(a_truncated_file),      cmocka_unit_test(an_unknown_filter),
    cmocka_unit_test(a_corrupt_chunk),       cmocka_unit_test(a_short_chunk_of_any_compressor),
    cmocka_unit_test(a_damaged_chunk_index),
};

SUITE(input_refusals, tests, false);
