#include "io/identity_compare.h"
#include "support/testing.h"

static void the_start_of_a_line_is_not_the_line(void **state)
{
    (void)state;
    expect_refusal(identity_compare("--peaks = 1", "--peaks = 10\n"), "was 1, and is now 10");
    expect_refusal(identity_compare("a = 1\nb = 1", "b = 12\na = 1\n"), "b was 1, and is now 12");
    expect_success(identity_compare("a = 1\nb = 2", "b = 2\na = 1\n"));
}

static const struct CMUnitTest tests[] = {cmocka_unit_test(the_start_of_a_line_is_not_the_line)};
SUITE(identity, tests, false);
