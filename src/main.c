#include <stdio.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/resources.h"
#include "engine/mpi/ranks.h"

int main(int count, char **words)
{
    resources_hold_standard_streams();
    resources_survive_size_limit();
    struct error *error = ranks_start();
    resources_prepare_for_reading();
    if (!error)
        error = dispatch((struct arguments){count - 1, words + 1, words});
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_from_errno("cannot write to standard output");
    error = ranks_agree(error);
    if (error && ranks_self().index == 0)
        console_say(stderr, error->message);
    ranks_finish();
    int status = error ? error->status : STATUS_DONE;
    error_free(error);
    return status;
}
