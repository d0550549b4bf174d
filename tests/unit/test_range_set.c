#include "base/range_set.h"
#include "support/testing.h"

enum { ITEMS = 90 };

static void expect_members(const struct range_set *set, const bool *members)
{
    size_t run = 0, size = 0;
    for (size_t first = 0, end = 0; first < ITEMS; first = end + 1) {
        for (end = first; end < ITEMS && members[end];)
            end++;
        if (end == first)
            continue;
        assert_true(run < set->count);
        assert_int_equal(set->runs[run].first, first);
        assert_int_equal(set->runs[run++].count, end - first);
        size += end - first;
    }
    assert_int_equal(set->count, run);
    assert_int_equal(range_set_size(set), size);
}

static void expect_absent(const struct range_set *set, const bool *members)
{
    size_t number = 0;
    for (size_t item = 0; item < ITEMS; item++) {
        if (members[item])
            continue;
        size_t count = 1;
        while (count < 4 && (item + count >= ITEMS || !members[item + count]))
            count++;
        struct item_range found = range_set_absent(set, (struct item_range){number++, 4});
        assert_int_equal(found.first, item);
        assert_int_equal(found.count, count);
    }
}

static void a_set_agrees_with_a_table_of_its_members(void **state)
{
    (void)state;
    struct random random = test_random(1);
    for (int trial = 0; trial < 200; trial++) {
        struct range_set set = {0};
        bool members[ITEMS] = {false};
        for (int step = 0; step < 40; step++) {
            int count = random_between(&random, 0, 1 + trial % 12);
            int first = random_between(&random, 0, ITEMS - count);
            expect_success(range_set_add(&set, (struct item_range){(size_t)first, (size_t)count}));
            for (int item = first; item < first + count; item++)
                members[item] = true;
            expect_members(&set, members);
            expect_absent(&set, members);
        }
        range_set_release(&set);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_set_agrees_with_a_table_of_its_members),
};
SUITE(range_set, tests, false);
