/* What is past a limit is refused, and what is just inside one is indexed correctly. The large
 * inputs are nearly all unwritten, so they take no room on the disk. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/limits.h"
#include "common/frames.h"
#include "peaks/peaks_math.h"
#include "support/command.h"
#include "support/datasets.h"

enum { SPOT_SIDE = 9, MAX_RANK = LIMIT_DATASET_AXES + 1 };

static int read_extents(const char *text, hsize_t extents[MAX_RANK])
{
    int rank = 0;
    for (char *cursor = (char *)text; *cursor; cursor += *cursor == 'x')
        extents[rank++] = strtoull(cursor, &cursor, 10);
    return rank;
}

enum storage { CONTIGUOUS, CHUNKED, COMPRESSED };

/* Replaces in.h5 with one whose /images are uint8 zeros. */
static void store_blank(const char *shape, enum storage storage)
{
    hsize_t extents[MAX_RANK], chunk[MAX_RANK];
    int rank = read_extents(shape, extents);
    for (int axis = 0; axis < rank; axis++)
        chunk[axis] = size_min(extents[axis], axis < rank - 3 ? 1 : 50);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (storage == CONTIGUOUS)
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    else
        H5Pset_chunk(creation, rank, chunk);
    if (storage == COMPRESSED)
        H5Pset_deflate(creation, 1);
    hid_t file = H5Fcreate("in.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(rank, extents, NULL);
    herr_t status = H5Dclose(
        H5Dcreate2(file, "images", H5T_STD_U8LE, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Sclose(space);
    H5Pclose(creation);
    expect(H5Fclose(file) >= 0 && status >= 0, "cannot create %s", shape);
}

/* Its centre is an index into /images, whose last `axis_count` axes are the image. */
static void store_spot(const char *centre, int axis_count)
{
    hsize_t corner[MAX_RANK], count[MAX_RANK];
    int rank = read_extents(centre, corner);
    for (int axis = 0; axis < rank; axis++) {
        count[axis] = axis < rank - axis_count ? 1 : SPOT_SIDE;
        corner[axis] -= count[axis] / 2;
    }
    struct shape shape = {{axis_count == 3 ? SPOT_SIDE : 1, SPOT_SIDE, SPOT_SIDE}};
    double *values = test_memory(shape_volume(shape), sizeof *values);
    double middle = (SPOT_SIDE - 1) / 2.0;
    add_spot(values, shape, (double[]){axis_count == 3 ? middle : 0, middle, middle}, 1, 200);

    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "images", H5P_DEFAULT);
    hid_t space = H5Dget_space(set);
    hid_t memory = H5Screate_simple(rank, count, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, count, NULL);
    herr_t status = H5Dwrite(set, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values);
    H5Sclose(memory);
    H5Sclose(space);
    H5Dclose(set);
    expect(H5Fclose(file) >= 0 && status >= 0, "cannot write a spot at %s", centre);
}

/* The selection must have one frame, and the spot in it. */
static void expect_spot_found(const char *shape, const char *centre, int axis_count,
                              const char *selection)
{
    hsize_t expected[MAX_RANK];
    int rank = read_extents(centre, expected);
    for (enum storage storage = CONTIGUOUS; storage <= COMPRESSED; storage++) {
        store_blank(shape, storage);
        store_spot(centre, axis_count);
        slabcorr_succeeds("match in.h5 --template gauss:1 --peaks 1 --threshold 0.99 %s",
                          selection);
        struct test_dataset position = dataset_load("out.h5", "/match/position");
        assert_int_equal(position.count, axis_count);
        for (int axis = 0; axis < axis_count; axis++)
            expect_near(position.values[axis], expected[rank - axis_count + axis], 0.01);
    }
}

static void the_end_of_a_huge_frame_is_read(void **state)
{
    (void)state;
    expect_spot_found("2x65535x65537", "1x65520x65525", 2, "--frames 1: --roi 65490:,65490:");
    expect_spot_found("2x1400x1500x1600", "1x1390x1489x1588", 3,
                      "--axes tzyx --frames 1: --roi 1370:,1470:,1570:");
    expect_spot_found("30x16777216", "15x16777200", 2, "--roi :,16777100:");
}

static void the_end_of_a_long_stack_is_read(void **state)
{
    (void)state;
    expect_spot_found("70000x256x256", "69999x240x245", 2, "--frames 69999:");
    store_blank("1048576x1048576x20x20", CHUNKED);
    store_spot("1048575x1048574x9x11", 2);
    slabcorr_succeeds("match in.h5 --template gauss:1 --threshold 0.99 --frames %zu:",
                      LIMIT_FRAMES - 2);
    expect_near(dataset_load("out.h5", "/match/frame_index").values[0], LIMIT_FRAMES - 2, 0);
    expect_near(dataset_load("out.h5", "/match/position").values[1], 11, 0.01);
    expect_near(dataset_load("out.h5", "/match/count").values[1], 0, 0);
}

static void *untouched_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    expect(pages != MAP_FAILED, "cannot map %zu bytes", bytes);
    return pages;
}

/* --roi keeps large indices from the kernels, so they get the second of two largest frames here. */
static void kernels_index_the_largest_frame(void **state)
{
    (void)state;
    struct shape shape = {{1, 65535, 65537}};
    struct point place = {{0, 65533, 65535}};
    size_t index = LIMIT_IMAGE_PIXELS - 65537 - 2;
    size_t bytes = 2 * LIMIT_IMAGE_PIXELS * sizeof(float);
    float *frames = untouched_pages(bytes);
    float *second = frames + LIMIT_IMAGE_PIXELS;
    second[index] = 7;

    double row[3];
    frame_load_row(&(struct frame_format){.axis_count = 2, .shape = shape, .type = PIXEL_F32},
                   frames, 1, place, 3, row);
    assert_true(row[0] == 7 && row[1] == 0 && isnan(row[2]));

    struct peaks_problem problem = {.axis_count = 2, .map = shape, .distance = 3, .wanted = 1};
    assert_true(is_peak(&problem, second, place));
    assert_false(is_peak(&problem, second, point_add(place, point_make(0, -2, -2))));
    float positions[2][2], scores[2];
    write_peak(&problem,
               &(struct peaks_arguments){2, frames, NULL, (float *)positions, scores,
                                         .places = (uint32_t[2]){0}},
               1, 0, rank_key(7, index));
    assert_true(scores[1] == 7 && positions[1][0] == 65533 && positions[1][1] == 65535);
    munmap(frames, bytes);
}

static void inputs_past_a_limit_are_refused_with_their_shape(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"1x1x1x1x1x1x1x1x1x1x1x9x9", "", "13 axes; the limit is 12"},
        {"9x16777217", "", "(9x16777217 uint8): a frame's side may be at most 16777216"},
        {"65536x65536", "--roi :9,:9", "(65536x65536 uint8): a frame may have at most 4294967295"},
        {"16777216x16777216x65536", "--axes zyx", "x65536 uint8): a frame may have at most"},
        {"1099511627777x9x9", "", "(1099511627777x9x9 uint8): a stack may have at most"},
        {"20000x20000", "--template gauss:3000", "it is 18001x18001; with its sides rounded up"},
        {"3x30000x30000", "--axes zyx --template gauss:0.3 --edges partial", "3x30000x30000"},
        {"1099511627776x9x9", "--peaks 16777216", "(1099511627776x9x9 uint8): the result"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        store_blank(cases[i][0], CHUNKED);
        slabcorr_refuses(cases[i][2], "match in.h5 --template gauss:1 %s", cases[i][1]);
    }
    store_blank("1x1x1x1x1x1x1x1x1x1x9x9", CHUNKED);
    slabcorr_succeeds("match in.h5 --template gauss:1 --write-map");
}

/* AddressSanitizer cannot start with so few addresses. */
#ifndef __SANITIZE_ADDRESS__
static void work_too_large_for_memory_is_refused_with_its_shape(void **state)
{
    (void)state;
    const char *limited = "ulimit -v 2000000; slabcorr";
    static const char *const cases[][3] = {
        {"50000x50000", "", "(50000x50000 uint8): a frame needs"},
        {"30000x30000", "", "(30000x30000 uint8): a batch of 1 needs"},
        {"15000x15000", "--method phase:1", "frames of 15000x15000 in this way needs"},
        {"15000x15000", "--edges partial", "frames of 15000x15000 in this way needs"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        store_blank(cases[i][0], CHUNKED);
        struct outcome outcome = shell("%s match in.h5 --template gauss:1 --devices cpu "
                                       "--threads 1 %s",
                                       limited, cases[i][1]);
        expect(outcome.status == STATUS_REFUSED, "status %d: %s", outcome.status, outcome.err);
        expect_part(outcome.err, cases[i][2]);
    }
}
#endif

static void options_stop_at_their_limits(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int most;
    } counts[] = {
        {"peaks", 16777216}, {"min-distance", 16777216}, {"threads", 1024},
        {"streams", 32},     {"batch", 32767},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        const char *line = test_text("match --print-config --%s", counts[i].name);
        const char *range = test_text(" to %d", counts[i].most);
        assert_int_equal(slabcorr("%s %d", line, counts[i].most).status, 0);
        slabcorr_refuses(range, "%s %d", line, counts[i].most + 1);
        slabcorr_refuses(range, "%s 18446744073709551617", line);
    }
    const char *devices = "0";
    for (int count = 1; count < LIMIT_DEVICES; count++)
        devices = test_text("%s,0", devices);
    assert_int_equal(slabcorr("match --print-config --devices %s", devices).status, 0);
    slabcorr_refuses("up to 64 GPU numbers", "match --print-config --devices %s,0", devices);
}

static void a_config_stops_at_its_limit(void **state)
{
    (void)state;
    char *comment = memset(test_memory(LIMIT_CONFIG_BYTES + 1, 1), '#', LIMIT_CONFIG_BYTES + 1);
    write_file("job.ini", comment, LIMIT_CONFIG_BYTES);
    assert_int_equal(slabcorr("match --print-config --config job.ini").status, 0);
    write_file("job.ini", comment, LIMIT_CONFIG_BYTES + 1);
    slabcorr_refuses("job.ini: a config may have at most 1.0 MiB", "match --config job.ini");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_end_of_a_huge_frame_is_read),
    cmocka_unit_test(the_end_of_a_long_stack_is_read),
    cmocka_unit_test(kernels_index_the_largest_frame),
    cmocka_unit_test(inputs_past_a_limit_are_refused_with_their_shape),
#ifndef __SANITIZE_ADDRESS__
    cmocka_unit_test(work_too_large_for_memory_is_refused_with_its_shape),
#endif
    cmocka_unit_test(options_stop_at_their_limits),
    cmocka_unit_test(a_config_stops_at_its_limit),
};
SUITE(limits, tests, false);
