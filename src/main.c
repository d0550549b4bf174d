#include <signal.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/console.h"

int main(int count, char **words)
{
    /* At a limit on file size, a write should fail with a message and not end the process. */
    signal(SIGXFSZ, SIG_IGN);

    struct error *error = dispatch((struct arguments){count - 1, words + 1, words});
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_from_errno("cannot write to standard output");
    if (!error)
        return STATUS_DONE;
    console_say(stderr, error->message);
    int status = error->status;
    error_free(error);
    return status;
}
