#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/journal.h"
#include "support/command.h"

enum { SLOT_WORDS = 14, SLOT_0 = 1, SLOT_1 = SLOT_0 + SLOT_WORDS, FOOTER = SLOT_1 + SLOT_WORDS };
enum { WORDS = FOOTER + 7, VERSION_WORD = FOOTER + 5 };

static const struct journal_shape shape = {.task_count = 5, .sum_count = 2, .carried_bytes = 8};

/* A file as version 1 wrote it, which every later version must read. Never change it. */
/* clang-format off */
static const uint64_t version_1[WORDS] = {
    0x1122334455667788, /* stands for the HDF5 data */
    [SLOT_0] = 0x812B51CDD50E2678, 2, 1, 1, 2, 0, 2, 3, 1, 70, (uint64_t)-8, 0xABCD,
    [SLOT_1] = 0x1771074CA812F322, 1, 0, 0, 1, 1, 1, 7, 0, 0,
    [FOOTER] = 8, 3, 5, 2, 8, 1, 0x6C6E726A62616C73,
};
/* clang-format on */

struct reading {
    struct error *error;
    bool found;
    struct checkpoint checkpoint;
    size_t done;
    int64_t sums[2];
    uint64_t carried;
};

static struct reading *read_journal(const void *bytes, size_t size, struct journal_shape expected)
{
    write_file("partial", bytes, size);
    struct reading *reading = test_memory(1, sizeof *reading);
    reading->checkpoint = (struct checkpoint){.sums = reading->sums, .carried = &reading->carried};
    int descriptor = open("partial", O_RDONLY | O_CLOEXEC);
    struct journal journal;
    reading->error = journal_find(&journal, descriptor, &reading->found);
    if (reading->found)
        reading->error = journal_read(&journal, expected, &reading->checkpoint);
    close(descriptor);
    reading->done = range_set_size(&reading->checkpoint.done);
    range_set_release(&reading->checkpoint.done);
    return reading;
}

static void version_1_is_written_byte_for_byte(void **state)
{
    (void)state;
    write_file("partial", version_1, sizeof *version_1);
    int descriptor = open("partial", O_RDWR | O_CLOEXEC);
    struct journal journal;
    struct checkpoint first = {
        0, false, {1, 1, (struct item_range[]){{1, 1}}}, (int64_t[]){7, 0}, &(uint64_t){0}};
    struct checkpoint second = {1,
                                true,
                                {2, 2, (struct item_range[]){{0, 2}, {3, 1}}},
                                (int64_t[]){70, -8},
                                &(uint64_t){0xABCD}};
    expect_success(journal_create(&journal, descriptor, shape));
    expect_success(journal_write(&journal, &first));
    expect_success(journal_write(&journal, &second));
    close(descriptor);
    size_t size = 0;
    const char *written = read_file("partial", &size);
    assert_int_equal(size, sizeof version_1);
    assert_memory_equal(written, version_1, size);
}

static void version_1_is_read(void **state)
{
    (void)state;
    struct reading *reading = read_journal(version_1, sizeof version_1, shape);
    expect_success(reading->error);
    assert_int_equal(reading->checkpoint.pass, 1);
    assert_true(reading->checkpoint.may_replace);
    assert_int_equal(reading->done, 3);
    assert_true(reading->sums[0] == 70 && reading->sums[1] == -8);
    assert_int_equal(reading->carried, 0xABCD);
}

static void a_torn_slot_gives_way_to_the_other(void **state)
{
    (void)state;
    const size_t used_bytes = 12 * sizeof(uint64_t);
    for (size_t byte = 0; byte < used_bytes; byte++) {
        uint64_t words[WORDS];
        memcpy(words, version_1, sizeof words);
        ((uint8_t *)(words + SLOT_0))[byte] ^= 0x10;
        struct reading *reading = read_journal(words, sizeof words, shape);
        expect_success(reading->error);
        expect(reading->done == 1 && reading->sums[0] == 7, "damage to byte %zu was missed", byte);
        words[SLOT_1]++;
        assert_false(read_journal(words, sizeof words, shape)->found);
    }
}

static void a_file_cut_short_has_no_journal(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof version_1; size++) {
        struct reading *reading = read_journal(version_1, size, shape);
        expect_success(reading->error);
        assert_false(reading->found);
    }
}

static void a_later_version_or_another_shape_is_refused(void **state)
{
    (void)state;
    uint64_t words[WORDS];
    memcpy(words, version_1, sizeof words);
    expect_refusal(read_journal(words, sizeof words, (struct journal_shape){6, 2, 8})->error,
                   "does not fit");
    words[VERSION_WORD] = 2;
    expect_refusal(read_journal(words, sizeof words, shape)->error, "later version");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(version_1_is_written_byte_for_byte),
    cmocka_unit_test(version_1_is_read),
    cmocka_unit_test(a_torn_slot_gives_way_to_the_other),
    cmocka_unit_test(a_file_cut_short_has_no_journal),
    cmocka_unit_test(a_later_version_or_another_shape_is_refused),
};
SUITE(journal, tests, false);
