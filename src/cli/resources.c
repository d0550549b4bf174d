#include "cli/resources.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/file_map.h"

static struct sigaction inherited;

/* Each is opened the wrong way round, so that using it fails as it would have. */
void resources_hold_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)!open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void resources_survive_size_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

/* HDF5 keeps open every source of a virtual dataset that it has read from. */
static void allow_most_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void handle_bus_error(int number, siginfo_t *fault, void *machine)
{
    (void)machine;
    file_map_escape(fault);
    sigaction(number, &inherited, NULL);
    raise(number);
}

void resources_prepare_for_reading(void)
{
    allow_most_open_files();
    struct sigaction action = {.sa_sigaction = handle_bus_error,
                               .sa_flags = SA_SIGINFO | SA_NODEFER};
    file_map_allow(sigaction(SIGBUS, &action, &inherited) == 0);
}
