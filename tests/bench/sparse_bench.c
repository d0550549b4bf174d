/* sparse_bench FILE [FRAMES]: writes a counting detector's sparse frames as bitshuffle-LZ4, for
 * `slabcorr bench`. Then it times the host's share of decoding them on a GPU, on one thread. */
#include <stdlib.h>

#include "base/host.h"
#include "base/random.h"
#include "formats/hdf5/hdf5.h"
#include "input/encoders.h"
#include "io/encoded_read.h"
#include "io/reader.h"
#include "io/source.h"

enum { SIDE = 256, PIXELS = SIDE * SIDE, FRAME_BYTES = PIXELS * sizeof(uint16_t) };
enum { DEFAULT_FRAMES = 65536, DISTINCT_FRAMES = 251, BATCH = 256 };
#define COUNTS_PER_PIXEL 0.05

static void check(bool passed, const char *message)
{
    if (passed)
        return;
    fprintf(stderr, "sparse_bench: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check_success(struct error *error)
{
    check(!error, error ? error->message : "");
}

static size_t make_chunk(struct random *random, uint8_t *chunk)
{
    uint16_t pixels[PIXELS] = {0};
    for (int count = 0; count < (int)(COUNTS_PER_PIXEL * PIXELS); count++)
        pixels[random_between(random, 0, PIXELS - 1)]++;
    return encode_bitshuffle_lz4(sizeof *pixels, 0, pixels, sizeof pixels, chunk);
}

static void write_frames(const char *name, size_t frames)
{
    static uint8_t chunks[DISTINCT_FRAMES][FRAME_BYTES];
    size_t bytes[DISTINCT_FRAMES];
    struct random random = {1};
    for (size_t i = 0; i < DISTINCT_FRAMES; i++)
        bytes[i] = make_chunk(&random, chunks[i]);

    encoders_begin(false);
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(3, (hsize_t[]){frames, SIDE, SIDE}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 3, (hsize_t[]){1, SIDE, SIDE});
    encoders_add_filter(creation, "bitshuffle-lz4", sizeof(uint16_t), FRAME_BYTES);
    hid_t set =
        H5Dcreate2(file, "images", H5T_NATIVE_UINT16, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    for (size_t i = 0; i < frames; i++)
        check(H5Dwrite_chunk(set, H5P_DEFAULT, 0, (hsize_t[]){i, 0, 0}, bytes[i % DISTINCT_FRAMES],
                             chunks[i % DISTINCT_FRAMES]) >= 0,
              "cannot write the file");
    H5Pclose(creation);
    H5Sclose(space);
    check(H5Dclose(set) >= 0 && H5Fclose(file) >= 0, "cannot close the file");
    encoders_end();
}

/* Only one thread at a time can do this, so it bounds the rate of any number of them. */
static void time_locating(const struct stack *stack)
{
    static struct chunk_place places[BATCH];
    double began = host_seconds();
    for (size_t first = 0; first < stack->frame_count; first += BATCH) {
        size_t count = size_min(BATCH, stack->frame_count - first);
        for (size_t i = 0; i < count; i++)
            places[i].corner[0] = first + i;
        check_success(source_locate(stack->source, 0, places, count));
        source_put_back(stack->source, 0, places, count);
    }
    printf("locating: %.0f chunks a second\n",
           (double)stack->frame_count / (host_seconds() - began));
}

static void time_reading(const struct stack *stack)
{
    static _Alignas(ENCODED_ALIGNMENT) uint8_t buffer[BATCH * FRAME_BYTES];
    struct thread_pool pool;
    struct reader reader;
    thread_pool_init(&pool, 1);
    check_success(reader_open(&reader, stack, &pool));
    size_t bytes = 0;
    double began = host_seconds();
    for (size_t first = 0; first < stack->frame_count; first += BATCH) {
        struct encoded_read read;
        struct encoded_batch batch = {0};
        size_t count = size_min(BATCH, stack->frame_count - first);
        check(encoded_read_start(&read, &reader, first, count, buffer, sizeof buffer) &&
                  encoded_read_finish(&read, &batch),
              "the chunks would be decoded on the host");
        bytes += batch.bytes;
    }
    printf("locating, reading and listing blocks: %.0f chunks a second, of %.0f bytes\n",
           (double)stack->frame_count / (host_seconds() - began),
           (double)bytes / (double)stack->frame_count);
    reader_close(&reader);
    thread_pool_destroy(&pool);
}

int main(int count, char **arguments)
{
    size_t frames = count == 3 ? strtoul(arguments[2], NULL, 10) : DEFAULT_FRAMES;
    check((count == 2 || count == 3) && frames > 0, "usage: sparse_bench FILE [FRAMES]");
    check(codec_for(FILTER_BITSHUFFLE) != NULL, "this build lacks LZ4");
    hdf5_lock();
    write_frames(arguments[1], frames);
    hdf5_unlock();

    struct stack stack;
    struct input_log log = {0};
    check_success(stack_open(&stack, arguments[1], &(struct selection){0}, &log));
    time_locating(&stack);
    time_reading(&stack);
    stack_close(&stack);
    input_log_release(&log);
    return EXIT_SUCCESS;
}
