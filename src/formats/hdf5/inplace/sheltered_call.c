#include "formats/hdf5/inplace/sheltered_call.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 18 };

struct call {
    int (*work)(void *context);
    void *context;
};

static int run_in_own_session(void *argument)
{
    const struct call *call = argument;
    setsid();
    return call->work(call->context);
}

/* The child is made as posix_spawn makes one. A fork would run the handlers of CUDA and MPI, and
 * copy the page tables of pinned memory. */
int sheltered_call(int (*work)(void *context), void *context)
{
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return work(context);
    sigset_t all, inherited;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &inherited);
    /* With no SIGCHLD, the status is kept even where that signal is ignored. */
    struct call call = {work, context};
    pid_t child = clone(run_in_own_session, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, &call);
    int status = 0;
    bool has_exited = child > 0 && waitpid(child, &status, __WALL) == child && WIFEXITED(status);
    pthread_sigmask(SIG_SETMASK, &inherited, NULL);
    munmap(stack, STACK_BYTES);
    if (child < 0)
        return work(context);
    return has_exited ? WEXITSTATUS(status) : EINTR;
}
