#include "base/size.h"
#include "support/testing.h"

static void overflow_saturates_and_stays(void **state)
{
    (void)state;
    assert_int_equal(size_add(SIZE_MAX - 2, 1), SIZE_MAX - 1);
    assert_int_equal(size_add(SIZE_MAX - 2, 3), SIZE_MAX);
    assert_int_equal(size_add(SIZE_MAX, SIZE_MAX), SIZE_MAX);
    assert_int_equal(size_multiply(SIZE_MAX / 2, 2), SIZE_MAX - 1);
    assert_int_equal(size_multiply(SIZE_MAX / 2 + 1, 2), SIZE_MAX);
    assert_int_equal(size_multiply(7, 0), 0);
    assert_int_equal(size_round_up(SIZE_MAX - 3, 256), SIZE_MAX);
}

static void rounding_goes_up_only_where_it_must(void **state)
{
    (void)state;
    assert_int_equal(size_divide_up(0, 4), 0);
    assert_int_equal(size_divide_up(8, 4), 2);
    assert_int_equal(size_divide_up(9, 4), 3);
    assert_int_equal(size_divide_up(SIZE_MAX, 2), SIZE_MAX / 2 + 1);
    assert_int_equal(size_round_up(256, 256), 256);
    assert_int_equal(size_round_up(257, 256), 512);
}

static void the_lower_bound_of_a_clamp_wins(void **state)
{
    (void)state;
    assert_int_equal(size_clamp(0, 1, 8), 1);
    assert_int_equal(size_clamp(5, 1, 8), 5);
    assert_int_equal(size_clamp(9, 1, 8), 8);
    assert_int_equal(size_clamp(5, 1, 0), 1);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(overflow_saturates_and_stays),
    cmocka_unit_test(rounding_goes_up_only_where_it_must),
    cmocka_unit_test(the_lower_bound_of_a_clamp_wins),
};
SUITE(size, tests, false);
