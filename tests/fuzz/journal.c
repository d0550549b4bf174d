/* The input is a journal's items, sums, carried bytes and checkpoints (8 bits each), then changes
 * to the file that results: an offset (16 bits) and the word to put there (64 bits). */
#include "io/journal.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "fuzz.h"

enum { MAX_COUNT = 16, DATA_BYTES = 24, MAX_FILE_BYTES = 1 << 12 };

/* Of the layout in docs/results.md. */
enum { WORD = 8, SLOT_COUNT = 2, SLOT_HEAD_BYTES = 5 * WORD, RUN_COUNT_AT = 4 * WORD };

static void write_checkpoints(int file, struct journal_shape shape, size_t count)
{
    struct journal journal;
    int64_t sums[MAX_COUNT] = {0};
    char carried[MAX_COUNT] = "";
    struct checkpoint checkpoint = {.sums = sums, .carried = carried};
    require(ftruncate(file, DATA_BYTES) == 0);
    require_success(journal_create(&journal, file, shape));
    for (size_t i = 0; i < count; i++) {
        require_success(
            range_set_add(&checkpoint.done, (struct item_range){3 * i % shape.task_count, 1}));
        require_success(journal_write(&journal, &checkpoint));
    }
    range_set_release(&checkpoint.done);
}

static size_t slot_bytes(struct journal_shape shape, size_t runs)
{
    return SLOT_HEAD_BYTES + runs * sizeof(struct item_range) + shape.sum_count * WORD +
           shape.carried_bytes;
}

/* No fuzzer could guess a checksum, so each slot gets the one that fits, wherever the footer now
 * puts it. */
static void repair_checksums(int file)
{
    struct journal journal = {0};
    bool found = false;
    stopped_with(STATUS_REFUSED, journal_find(&journal, file, &found));
    uint8_t bytes[MAX_FILE_BYTES];
    size_t size = (size_t)file_read_at(file, bytes, sizeof bytes, 0);
    for (size_t place = 0; place < SLOT_COUNT; place++) {
        size_t at = journal.start + place * slot_bytes(journal.shape, journal.run_capacity);
        if (at > size || size - at < SLOT_HEAD_BYTES)
            continue;
        uint64_t runs = 0;
        memcpy(&runs, bytes + at + RUN_COUNT_AT, WORD);
        size_t length = slot_bytes(journal.shape, runs);
        if (length < WORD || length > size - at)
            continue;
        uint64_t checksum = hash_bytes(HASH_START, bytes + at + WORD, length - WORD);
        require(file_write_at(file, &checksum, WORD, at));
    }
}

/* The engine indexes the result with these. */
static void require_runs_inside(const struct range_set *done, size_t item_count)
{
    size_t end = 0;
    for (size_t i = 0; i < done->count; i++) {
        struct item_range run = done->runs[i];
        require(run.first >= end && run.first < item_count);
        require(run.count > 0 && run.count <= item_count - run.first);
        end = run.first + run.count;
    }
}

/* Returns whether there was a checkpoint to go on from. The next one must then be found too. */
static bool resume(int file, struct journal_shape shape)
{
    struct journal journal, next;
    bool found = false;
    if (stopped_with(STATUS_REFUSED, journal_find(&journal, file, &found)) || !found)
        return false;
    int64_t sums[MAX_COUNT];
    char carried[MAX_COUNT];
    struct checkpoint checkpoint = {.sums = sums, .carried = carried};
    bool resumed = !stopped_with(STATUS_REFUSED, journal_read(&journal, shape, &checkpoint));
    if (resumed) {
        require(checkpoint.pass >= 0);
        require_runs_inside(&checkpoint.done, shape.task_count);
        require_success(journal_write(&journal, &checkpoint));
        require_success(journal_find(&next, file, &found));
        /* Only a forged slot has a number so high that the next is out of range. */
        require(found && (next.sequence == journal.sequence || journal.sequence > INT64_MAX));
    }
    range_set_release(&checkpoint.done);
    return resumed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    struct journal_shape shape;
    shape.task_count = take_number(&input, 1) % MAX_COUNT + 1;
    shape.sum_count = take_number(&input, 1) % MAX_COUNT + 1;
    shape.carried_bytes = take_number(&input, 1) % MAX_COUNT;
    size_t checkpoints = take_number(&input, 1) % 4 + 1;
    int file = memfd_create("journal", MFD_CLOEXEC);
    require(file >= 0);
    write_checkpoints(file, shape, checkpoints);

    bool changed = input.size > 0;
    size_t places = DATA_BYTES + journal_bytes(shape) - WORD + 1;
    while (input.size > 0) {
        size_t offset = take_number(&input, 2) % places;
        uint64_t word = take_number(&input, WORD);
        require(file_write_at(file, &word, WORD, offset));
    }
    repair_checksums(file);
    /* This also shows that the repair still knows the layout. */
    require(resume(file, shape) || changed);
    close(file);
    return INPUT_TAKEN;
}
