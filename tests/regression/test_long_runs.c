/* What a large stack brings: damaged chunks, and more frames than memory holds. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "regression/background.h"
#include "support/datasets.h"

#define OPTIONS " --template gauss:1 --peaks 2"

static hid_t chunked(hsize_t frames, hsize_t height, hsize_t width)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 3, (hsize_t[]){frames, height, width});
    return creation;
}

/* Frames 6 and 7 of in.h5 cannot be read; whole.h5 is the result from before the damage. */
static void store_damaged_stack(void)
{
    struct random random = test_random(1);
    hid_t creation = chunked(2, 20, 21);
    H5Pset_deflate(creation, 1);
    dataset_store_as("in.h5", "images", dataset_random(&random, "14x20x21", 99), H5T_NATIVE_UINT8,
                     creation);
    H5Pclose(creation);
    expect_outcome(slabcorr("match in.h5" OPTIONS " -o whole.h5"), 0, "");
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t images = H5Dopen2(file, "images", H5P_DEFAULT);
    static const char rubbish[] = "this is no deflate stream";
    assert_true(
        H5Dwrite_chunk(images, H5P_DEFAULT, 0, (hsize_t[]){6, 0, 0}, sizeof rubbish, rubbish) >= 0);
    H5Dclose(images);
    H5Fclose(file);
}

static void a_bad_chunk_fails_the_run_by_default(void **state)
{
    (void)state;
    store_damaged_stack();
    expect_outcome(slabcorr("match in.h5" OPTIONS " -o out.h5"), 1, "in.h5");
    expect_outcome(shell("test ! -e out.h5"), 0, "");
    expect_outcome(slabcorr("match in.h5" OPTIONS " -o out.h5 --resume --on-bad-chunk skip"), 0,
                   "flagged in status: 2.");
}

static void skipping_flags_only_the_frames_of_the_chunk(void **state)
{
    (void)state;
    store_damaged_stack();
    const double *whole = dataset_load("whole.h5", "/match/score").values;
    for (int batch = 1; batch <= 14; batch += 6) {
        slabcorr_succeeds("match in.h5" OPTIONS " --on-bad-chunk skip --batch %d --stats s", batch);
        expect_near(json_number(read_file("s", NULL), "unreadable_items", 0), 2, 0);
        const double *status = dataset_load("out.h5", "/match/status").values;
        const double *count = dataset_load("out.h5", "/match/count").values;
        const double *score = dataset_load("out.h5", "/match/score").values;
        for (size_t frame = 0; frame < 14; frame++) {
            bool is_bad = frame / 2 == 3;
            expect_near(status[frame], is_bad ? 1 : 0, 0);
            expect_near(count[frame], is_bad ? 0 : 2, 0);
            expect_near(score[2 * frame], is_bad ? NAN : whole[2 * frame], 0);
        }
    }
}

static long peak_kibibytes(int frames)
{
    pid_t child = background_start(
        "env ASAN_OPTIONS=quarantine_size_mb=0 \"$SLABCORR\" match in.h5 --template gauss:1 "
        "--peaks 500 --frames 0:%d --devices cpu --threads 2 --batch 16 -o out.h5 --overwrite",
        frames);
    int status = 0;
    struct rusage usage;
    assert_int_equal(wait4(child, &status, 0, &usage), child);
    assert_int_equal(status, 0);
    return usage.ru_maxrss;
}

enum { LONG_FRAMES = 8192, SIDE = 32, SLAB_FRAMES = 64 };

/* A slab at a time, because a child's peak starts at the size of the process that forked it. */
static void store_long_stack(hid_t creation, bool is_written)
{
    struct random random = test_random(1);
    const hsize_t slab[] = {SLAB_FRAMES, SIDE, SIDE};
    const double *values = random_values(&random, SLAB_FRAMES * SIDE * SIDE, 1);
    hid_t file = H5Fcreate("in.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, (hsize_t[]){LONG_FRAMES, SIDE, SIDE}, NULL);
    hid_t memory = H5Screate_simple(3, slab, NULL);
    hid_t images =
        H5Dcreate2(file, "images", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    for (hsize_t first = 0; is_written && first < LONG_FRAMES; first += SLAB_FRAMES) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){first, 0, 0}, NULL, slab, NULL);
        assert_true(H5Dwrite(images, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values) >= 0);
    }
    H5Dclose(images);
    H5Sclose(memory);
    H5Sclose(space);
    H5Fclose(file);
}

/* The longer run reads 64 MiB and writes 48. */
static void memory_is_flat_in_the_number_of_frames(void **state)
{
    (void)state;
    const struct {
        const char *way;
        hsize_t chunk_frames, chunk_side;
        bool is_filtered, is_written;
    } cases[] = {
        {"read directly", 4, SIDE, false, true},
        {"decoded and staged", SLAB_FRAMES, 8, true, true},
        {"filled in by HDF5", 4, SIDE, false, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        hid_t creation = chunked(cases[i].chunk_frames, cases[i].chunk_side, cases[i].chunk_side);
        if (cases[i].is_filtered)
            H5Pset_shuffle(creation);
        store_long_stack(creation, cases[i].is_written);
        H5Pclose(creation);
        long few = peak_kibibytes(400), many = peak_kibibytes(LONG_FRAMES);
        expect(many < few + 16384, "%s: %ld KiB for 400 frames, but %ld for %d", cases[i].way, few,
               many, LONG_FRAMES);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_bad_chunk_fails_the_run_by_default),
    cmocka_unit_test(skipping_flags_only_the_frames_of_the_chunk),
    cmocka_unit_test(memory_is_flat_in_the_number_of_frames),
};
SUITE(long_runs, tests, false);
