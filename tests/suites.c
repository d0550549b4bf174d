/* `suites` runs every suite; `suites score-gpu config` those; `suites gpu` all that need a GPU. */
#include "support/testing.h"

int main(int count, char **arguments)
{
    return run_suites(count, arguments);
}
