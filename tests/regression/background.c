#include "regression/background.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/journal.h"

enum { POLL_MICROSECONDS = 5000 };

pid_t background_start(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = test_text_from(format, arguments);
    va_end(arguments);
    const char *script = test_text("export SLABCORR=\"${SLABCORR:-$(command -v slabcorr)}\"\n"
                                   "exec %s </dev/null >.background 2>&1",
                                   line);
    pid_t child = fork();
    expect(child >= 0, "cannot fork");
    if (child > 0)
        return child;
    /* A test that fails leaves no run behind. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    execl("/bin/sh", "sh", "-c", script, NULL);
    _exit(EXIT_FAILURE);
}

struct outcome background_finish(pid_t child)
{
    int status = 0;
    expect(waitpid(child, &status, 0) == child, "cannot wait for the run");
    char *said = read_file(".background", NULL);
    return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status)
                                              : STATUS_SIGNAL_BASE + WTERMSIG(status),
                            said, said};
}

static void pause_while_alive(pid_t child)
{
    expect(waitpid(child, NULL, WNOHANG) == 0, "the run ended early: %s",
           read_file(".background", NULL));
    usleep(POLL_MICROSECONDS);
}

static size_t items_recorded(const char *partial)
{
    int descriptor = open(partial, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    struct journal journal;
    struct checkpoint checkpoint = {0};
    bool found = false;
    error_free(journal_find(&journal, descriptor, &found));
    if (found) {
        checkpoint.sums = test_memory(journal.shape.sum_count, sizeof *checkpoint.sums);
        checkpoint.carried = test_memory(journal.shape.carried_bytes, 1);
        error_free(journal_read(&journal, journal.shape, &checkpoint));
    }
    close(descriptor);
    size_t items = range_set_size(&checkpoint.done);
    range_set_release(&checkpoint.done);
    return items;
}

size_t background_await_checkpoint(pid_t child, const char *partial, size_t known)
{
    size_t items = 0;
    while ((items = items_recorded(partial)) <= known)
        pause_while_alive(child);
    return items;
}

/* The trace is opened after the first batch, and opening a pipe waits for its reader. */
pid_t background_hold(const char *partial, const char *arguments)
{
    unlink("gate");
    expect(mkfifo("gate", 0600) == 0, "cannot make a pipe");
    pid_t child = background_start("\"$SLABCORR\" %s --devices cpu --trace gate", arguments);
    for (struct stat status; stat(partial, &status) != 0 || status.st_size == 0;)
        pause_while_alive(child);
    return child;
}

struct outcome background_let_go(pid_t child)
{
    shell("timeout 60 cat gate");
    return background_finish(child);
}
