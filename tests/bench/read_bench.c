/* read_bench FOLDER [THREADS]: how fast stacks are read from the page cache. It writes its own
 * files in FOLDER, one at a time, and removes them. Each figure is the best of a few runs. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

#include "base/host.h"
#include "base/random.h"
#include "cli/resources.h"
#include "formats/hdf5/hdf5.h"
#include "input/encoders.h"
#include "io/reader.h"

enum { FRAMES = 512, SIDE = 512, RUNS = 3 };
#define STACK_BYTES ((size_t)FRAMES * SIDE * SIDE * sizeof(uint16_t))

/* As the engine feeds one GPU. */
#define BATCH_BYTES (16 * MEBIBYTE)
enum { STREAMS = 3 };

struct layout {
    const char *name, *axes;
    hsize_t extents[3], chunk[3]; /* contiguous if the chunk is 0 */
};

struct bench {
    char *file;
    int threads;
    uint16_t *pixels;
    uint8_t *ring;
};

static void check(bool passed, const char *message)
{
    if (passed)
        return;
    fprintf(stderr, "read_bench: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check_error(struct error *error)
{
    check(!error, error ? error->message : NULL);
}

/* Counts with noise, which gzip shrinks to about a third. They are alike along every axis, so
 * every layout has the same to decode. */
static void make_pixels(uint16_t *pixels)
{
    struct random random = {1};
    for (size_t i = 0; i < STACK_BYTES / sizeof *pixels; i++) {
        uint64_t bits = random_bits(&random);
        pixels[i] = (uint16_t)(100 + (bits & 7) + (bits >> 8 & 7));
    }
}

/* Encoding is slow, so a filtered stack has its first chunk over and over. */
static void repeat_first_chunk(const struct bench *bench, const struct layout *layout, hid_t set)
{
    const hsize_t *chunk = layout->chunk;
    hsize_t corner[3] = {0}, bytes = 0;
    hid_t memory = H5Screate_simple(3, chunk, NULL);
    hid_t space = H5Dget_space(set);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, chunk, NULL);
    check(H5Dwrite(set, H5T_NATIVE_UINT16, memory, space, H5P_DEFAULT, bench->pixels) >= 0 &&
              H5Dflush(set) >= 0 && H5Dget_chunk_storage_size(set, corner, &bytes) >= 0,
          "cannot write a chunk");
    hdf5_close(space);
    hdf5_close(memory);
    uint32_t mask = 0;
#if H5_VERSION_GE(2, 0, 0)
    H5Dread_chunk2(set, H5P_DEFAULT, corner, &mask, bench->ring, &(size_t){BATCH_BYTES});
#else
    H5Dread_chunk(set, H5P_DEFAULT, corner, &mask, bench->ring);
#endif
    for (corner[0] = 0; corner[0] < layout->extents[0]; corner[0] += chunk[0])
        for (corner[1] = 0; corner[1] < layout->extents[1]; corner[1] += chunk[1])
            for (corner[2] = 0; corner[2] < layout->extents[2]; corner[2] += chunk[2])
                check(H5Dwrite_chunk(set, H5P_DEFAULT, mask, corner, bytes, bench->ring) >= 0,
                      "cannot write a chunk");
}

static void store(const struct bench *bench, const struct layout *layout, const char *filter)
{
    encoders_begin(false);
    hid_t file = H5Fcreate(bench->file, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, layout->extents, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (layout->chunk[0])
        H5Pset_chunk(creation, 3, layout->chunk);
    if (filter && strcmp(filter, "shuffle + gzip") == 0) {
        H5Pset_shuffle(creation);
        filter = "gzip";
    }
    if (filter)
        encoders_add_filter(creation, filter, sizeof(uint16_t), 0);
    hid_t set =
        H5Dcreate2(file, "frames", H5T_NATIVE_UINT16, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    check(set >= 0, "cannot create a file in that folder");
    if (layout->chunk[0])
        repeat_first_chunk(bench, layout, set);
    else
        check(H5Dwrite(set, H5T_NATIVE_UINT16, H5S_ALL, H5S_ALL, H5P_DEFAULT, bench->pixels) >= 0,
              "cannot write the stack");
    hdf5_close(set);
    hdf5_close(creation);
    hdf5_close(space);
    check(H5Fclose(file) >= 0, "cannot write the stack");
    encoders_end();
}

static void read_batches(const struct reader *reader, size_t batch, uint8_t *ring)
{
    struct frame_read reads[STREAMS] = {0};
    size_t frames = reader->stack->frame_count;
    size_t count = size_divide_up(frames, batch);
    for (size_t i = 0; i < count + STREAMS; i++) {
        if (i >= STREAMS)
            check_error(reader_finish(reader, &reads[i % STREAMS]));
        if (i < count)
            check_error(reader_start(reader, &reads[i % STREAMS], i * batch,
                                     size_min(batch, frames - i * batch),
                                     ring + i % STREAMS * BATCH_BYTES));
    }
    for (size_t i = 0; i < STREAMS; i++)
        frame_read_release(&reads[i]);
}

static void read_with_reader(const struct bench *bench, const char *axes, int threads)
{
    struct stack stack;
    struct input_log log = {0};
    struct thread_pool pool;
    struct reader reader;
    check_error(stack_open(&stack, bench->file, &(struct selection){.axes = axes}, &log));
    thread_pool_init(&pool, threads);
    check_error(reader_open(&reader, &stack, &pool));
    size_t batch = size_min(BATCH_BYTES / stack_frame_bytes(&stack), LIMIT_BATCH);
    if (batch < frames_sharing_chunks(&stack))
        check_error(
            reader_map_or_stage(&reader, batch, STREAMS * batch, host_available_memory() / 2));
    thread_pool_set_leaders(&pool, 1);
#pragma omp parallel num_threads(threads) default(none) shared(bench, reader, pool, batch)
    {
        if (thread_pool_thread() == 0) {
            read_batches(&reader, batch, bench->ring);
            thread_pool_leave(&pool);
        }
        thread_pool_serve(&pool);
    }
    reader_close(&reader);
    thread_pool_destroy(&pool);
    stack_close(&stack);
    input_log_release(&log);
}

static void read_with_library(const struct bench *bench)
{
    hid_t file = H5Fopen(bench->file, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "frames", H5P_DEFAULT);
    hid_t space = H5Dget_space(set);
    const hsize_t batch[3] = {BATCH_BYTES / (STACK_BYTES / FRAMES), SIDE, SIDE};
    hid_t memory = H5Screate_simple(3, batch, NULL);
    for (hsize_t first[3] = {0}; first[0] < FRAMES; first[0] += batch[0]) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, first, NULL, batch, NULL);
        check(H5Dread(set, H5T_NATIVE_UINT16, memory, space, H5P_DEFAULT, bench->ring) >= 0,
              "H5Dread failed");
    }
    hdf5_close(memory);
    hdf5_close(space);
    hdf5_close(set);
    hdf5_close(file);
}

/* From opening to closing; with H5Dread if `threads` is 0. */
static double seconds_to_read(const struct bench *bench, const char *axes, int threads)
{
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double began = host_seconds();
        if (threads)
            read_with_reader(bench, axes, threads);
        else
            read_with_library(bench);
        best = fmin(best, host_seconds() - began);
    }
    return best;
}

static const struct layout by_frame = {
    "a chunk a frame", "tyx", {FRAMES, SIDE, SIDE}, {1, SIDE, SIDE}};

static double megabytes_a_second(double seconds)
{
    return STACK_BYTES / seconds / 1e6;
}

static void bench_threads(const struct bench *bench, const char *filter)
{
    store(bench, &by_frame, filter);
    double library = seconds_to_read(bench, NULL, 0);
    printf("\n%-34s %9s %9s\n", filter, "MB/s", "speed-up");
    printf("  %-32s %9.0f\n", "H5Dread", megabytes_a_second(library));
    for (int doubled = 1; doubled < 2 * bench->threads; doubled *= 2) {
        int threads = int_min(doubled, bench->threads);
        double seconds = seconds_to_read(bench, NULL, threads);
        printf("  threads: %-23d %9.0f %9.2f\n", threads, megabytes_a_second(seconds),
               library / seconds);
    }
}

static void bench_chunk_counts(const struct bench *bench)
{
    printf("\n%-34s %9s %9s\n", "chunks of 1x8x8", "seconds", "ratio");
    double fewest = 0;
    for (hsize_t count = 50000; count <= 500000; count *= 10) {
        store(bench, &(struct layout){.extents = {count, 8, 8}, .chunk = {1, 8, 8}}, NULL);
        double seconds = seconds_to_read(bench, NULL, bench->threads);
        fewest = fewest ? fewest : seconds;
        printf("  %-32zu %9.3f %9.2f\n", (size_t)count, seconds, seconds / fewest);
    }
}

static void bench_layouts(const struct bench *bench, const char *filter)
{
    const struct layout layouts[] = {
        by_frame,
        {"along time, 512x32x32", "tyx", {FRAMES, SIDE, SIDE}, {FRAMES, 32, 32}},
        {"along time, 512x8x8", "tyx", {FRAMES, SIDE, SIDE}, {FRAMES, 8, 8}},
        {"frames last, 32x32x512", "yxt", {SIDE, SIDE, FRAMES}, {32, 32, FRAMES}},
        {"frames last, contiguous", "yxt", {SIDE, SIDE, FRAMES}, {0}},
    };
    printf("\nlayouts, %-25s %9s %9s\n", filter ? filter : "uncompressed", "MB/s", "time");
    double first = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++) {
        if (filter && !layouts[i].chunk[0])
            continue;
        store(bench, &layouts[i], filter);
        double seconds = seconds_to_read(bench, layouts[i].axes, bench->threads);
        first = i ? first : seconds;
        printf("  %-32s %9.0f %9.2f\n", layouts[i].name, megabytes_a_second(seconds),
               seconds / first);
    }
}

int main(int count, char **arguments)
{
    check(count == 2 || count == 3, "usage: read_bench FOLDER [THREADS]");
    struct bench bench = {
        .file = text_format("%s/read_bench.h5", arguments[1]),
        .threads = count == 3 ? (int)strtol(arguments[2], NULL, 10) : omp_get_num_procs(),
        .pixels = host_map(STACK_BYTES),
        .ring = host_map(STREAMS * BATCH_BYTES),
    };
    check(bench.threads >= 1 && bench.threads <= LIMIT_THREADS, "THREADS is out of range");
    check(bench.file && bench.pixels && bench.ring, "out of memory");
    resources_prepare_for_reading();
    setvbuf(stdout, NULL, _IOLBF, 0);
    make_pixels(bench.pixels);
    printf("%s, %d threads; HDF5 %d.%d.%d; %dx%dx%d uint16\n", host_processor_name().text,
           bench.threads, H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, FRAMES, SIDE, SIDE);
    bench_threads(&bench, "gzip");
    bench_threads(&bench, "shuffle + gzip");
#ifdef HAVE_LZ4
    /* Here H5Dread uses the same decoder. */
    bench_threads(&bench, "bitshuffle-lz4");
#endif
    bench_chunk_counts(&bench);
    bench_layouts(&bench, NULL);
    bench_layouts(&bench, "gzip");
    remove(bench.file);
    free(bench.file);
    return EXIT_SUCCESS;
}
