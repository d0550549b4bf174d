/* `suites` runs every suite; `suites score-gpu config` those; `suites gpu` all that need a GPU. */
#include "support/testing.h"

/* Makefile.am lists the suites, and makes this file of DECLARE(name) lines from its lists. */
#define DECLARE(name) extern const struct suite name##_suite;
#include "tests/suite_list.h"
#undef DECLARE

int main(int count, char **arguments)
{
#define DECLARE(name) &name##_suite,
    const struct suite *const suites[] = {
#include "tests/suite_list.h"
    };
    return run_suites(suites, ARRAY_LENGTH(suites), count, arguments);
}
