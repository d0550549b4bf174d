#include "base/quantile.h"
#include "support/testing.h"

enum { MOST_VALUES = 40 };

static void each_rank_has_as_many_values_below_it(void **state)
{
    (void)state;
    struct random random = test_random(1);
    for (int trial = 0; trial < 400; trial++) {
        size_t count = (size_t)random_between(&random, 1, MOST_VALUES);
        double given[MOST_VALUES], values[MOST_VALUES];
        for (size_t i = 0; i < count; i++)
            values[i] = given[i] = random_between(&random, -trial % 50, trial % 7);
        for (size_t rank = 0; rank < count; rank++) {
            double found = value_at_rank(values, count, rank);
            size_t below = 0, equal = 0;
            for (size_t i = 0; i < count; i++) {
                below += given[i] < found;
                equal += given[i] == found;
            }
            assert_true(below <= rank && rank < below + equal);
        }
        assert_true(isnan(value_at_rank(values, count, count)));
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_rank_has_as_many_values_below_it),
};
SUITE(quantile, tests, false);
