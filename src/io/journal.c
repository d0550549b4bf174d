#include "io/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/size.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == sizeof(uint64_t),
               "the journal is written as little-endian 64-bit words");

enum { JOURNAL_VERSION = 1, SLOT_COUNT = 2, MAX_RUNS = 1 << 16, MAX_PASSES = 1 << 20 };
static const char magic[8] = {'s', 'l', 'a', 'b', 'j', 'r', 'n', 'l'};

struct footer {
    uint64_t start, run_capacity, task_count, sum_count, carried_bytes, version;
    char magic[sizeof magic];
};

/* The runs, the sums and the carried bytes follow. The checksum is of all after it. */
struct slot {
    uint64_t checksum, sequence, pass, may_replace, run_count;
    struct item_range runs[];
};

static size_t slot_bytes(struct journal_shape shape, size_t run_count)
{
    size_t arrays = size_add(size_multiply(shape.sum_count, sizeof(int64_t)), shape.carried_bytes);
    return size_add(
        size_add(sizeof(struct slot), size_multiply(run_count, sizeof(struct item_range))), arrays);
}

static size_t run_capacity(struct journal_shape shape)
{
    return size_min(shape.task_count / 2 + 1, MAX_RUNS);
}

static size_t whole_bytes(struct journal_shape shape, size_t capacity)
{
    return size_add(size_multiply(SLOT_COUNT, slot_bytes(shape, capacity)), sizeof(struct footer));
}

size_t journal_bytes(struct journal_shape shape)
{
    return whole_bytes(shape, run_capacity(shape));
}

static uint64_t slot_offset(const struct journal *journal, uint64_t sequence)
{
    return journal->start +
           sequence % SLOT_COUNT * slot_bytes(journal->shape, journal->run_capacity);
}

static uint64_t checksum_of(const struct journal *journal, const struct slot *slot)
{
    return hash_bytes(HASH_START, (const char *)slot + sizeof slot->checksum,
                      slot_bytes(journal->shape, slot->run_count) - sizeof slot->checksum);
}

struct error *journal_create(struct journal *journal, int descriptor, struct journal_shape shape)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_from_errno("cannot write it");
    *journal =
        (struct journal){descriptor, shape, (uint64_t)status.st_size, run_capacity(shape), 0};
    struct footer footer = {journal->start,  journal->run_capacity, shape.task_count,
                            shape.sum_count, shape.carried_bytes,   JOURNAL_VERSION};
    memcpy(footer.magic, magic, sizeof magic);
    if (!file_write_at(descriptor, &footer, sizeof footer,
                       journal->start + journal_bytes(shape) - sizeof footer))
        return error_from_errno("cannot write it");
    return NULL;
}

static bool is_sound(const struct journal *journal, const struct slot *slot, uint64_t place)
{
    if (slot->run_count > journal->run_capacity || slot->checksum != checksum_of(journal, slot) ||
        slot->sequence % SLOT_COUNT != place || slot->sequence == 0 || slot->sequence > INT64_MAX ||
        slot->pass > MAX_PASSES)
        return false;
    size_t end = 0;
    for (size_t i = 0; i < slot->run_count; i++) {
        if (slot->runs[i].first < end)
            return false;
        end = size_add(slot->runs[i].first, slot->runs[i].count);
    }
    return end <= journal->shape.task_count && end < SIZE_MAX;
}

/* Gives NULL for a slot that was never written, or only in part. Free it. */
static struct error *load_slot(const struct journal *journal, uint64_t place, struct slot **slot)
{
    size_t bytes = slot_bytes(journal->shape, journal->run_capacity);
    struct slot *loaded = bytes < PTRDIFF_MAX ? calloc(1, bytes) : NULL;
    *slot = NULL;
    if (!loaded)
        return error_out_of_memory();
    struct error *error = NULL;
    if (file_read_at(journal->descriptor, loaded, bytes, slot_offset(journal, place)) < 0)
        error = error_from_errno("cannot read it");
    if (!error && is_sound(journal, loaded, place))
        *slot = loaded;
    else
        free(loaded);
    return error;
}

struct error *journal_find(struct journal *journal, int descriptor, bool *found)
{
    *found = false;
    struct stat status;
    struct footer footer = {0};
    if (fstat(descriptor, &status) != 0)
        return error_from_errno("cannot read it");
    size_t size = (size_t)status.st_size;
    if (size >= sizeof footer &&
        file_read_at(descriptor, &footer, sizeof footer, size - sizeof footer) < 0)
        return error_from_errno("cannot read it");
    if (memcmp(footer.magic, magic, sizeof magic) != 0)
        return NULL;
    if (footer.version != JOURNAL_VERSION)
        return error_refused("a later version of slabcorr wrote it; use that, or remove it");
    *journal = (struct journal){descriptor,
                                {footer.task_count, footer.sum_count, footer.carried_bytes},
                                footer.start,
                                footer.run_capacity,
                                0};
    if (size_add(journal->start, whole_bytes(journal->shape, journal->run_capacity)) != size)
        return NULL;

    struct error *error = NULL;
    for (uint64_t place = 0; !error && place < SLOT_COUNT; place++) {
        struct slot *slot = NULL;
        error = load_slot(journal, place, &slot);
        journal->sequence = size_max(journal->sequence, slot ? slot->sequence : 0);
        free(slot);
    }
    *found = !error && journal->sequence > 0;
    return error;
}

struct error *journal_read(struct journal *journal, struct journal_shape shape,
                           struct checkpoint *checkpoint)
{
    struct slot *slot = NULL;
    struct error *error = NULL;
    if (memcmp(&shape, &journal->shape, sizeof shape) == 0)
        error = load_slot(journal, journal->sequence % SLOT_COUNT, &slot);
    if (!slot)
        return error ? error
                     : error_refused("its journal does not fit this run; --overwrite starts again");
    checkpoint->pass = (int)slot->pass;
    checkpoint->may_replace = slot->may_replace;
    const char *arrays = (const char *)(slot->runs + slot->run_count);
    memcpy(checkpoint->sums, arrays, shape.sum_count * sizeof(int64_t));
    if (shape.carried_bytes)
        memcpy(checkpoint->carried, arrays + shape.sum_count * sizeof(int64_t),
               shape.carried_bytes);
    error = range_set_add_all(&checkpoint->done, slot->runs, slot->run_count);
    free(slot);
    return error;
}

struct error *journal_write(struct journal *journal, const struct checkpoint *checkpoint)
{
    const struct range_set *done = &checkpoint->done;
    struct journal_shape shape = journal->shape;
    /* Runs join up as the work goes on, and until then the last checkpoint still holds. */
    if (done->count > journal->run_capacity)
        return NULL;
    size_t bytes = slot_bytes(shape, done->count);
    struct slot *slot = bytes < PTRDIFF_MAX ? calloc(1, bytes) : NULL;
    if (!slot)
        return error_out_of_memory();
    *slot = (struct slot){0, journal->sequence + 1, (uint64_t)checkpoint->pass,
                          checkpoint->may_replace, done->count};
    for (size_t i = 0; i < done->count; i++)
        slot->runs[i] = done->runs[i];
    char *arrays = (char *)(slot->runs + done->count);
    memcpy(arrays, checkpoint->sums, shape.sum_count * sizeof(int64_t));
    if (shape.carried_bytes)
        memcpy(arrays + shape.sum_count * sizeof(int64_t), checkpoint->carried,
               shape.carried_bytes);
    slot->checksum = checksum_of(journal, slot);

    bool written =
        file_write_at(journal->descriptor, slot, bytes, slot_offset(journal, slot->sequence)) &&
        fdatasync(journal->descriptor) == 0;
    struct error *error = written ? NULL : error_from_errno("cannot write a checkpoint");
    journal->sequence += written;
    free(slot);
    return error;
}
