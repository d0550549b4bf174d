/* `suites` runs every suite; `suites score-gpu config` those; `suites gpu` all that need a GPU. */
#include "support/testing.h"

extern const struct suite condition_suite, score_suite, phase_suite, peaks_suite;

int main(int count, char **arguments)
{
    const struct suite *const suites[] = {&condition_suite, &score_suite, &phase_suite,
                                          &peaks_suite};
    return run_suites(suites, ARRAY_LENGTH(suites), count, arguments);
}
