#include "cli/interrupt.h"

#include <signal.h>
#include <unistd.h>

#include "base/error.h"

static const int signals[] = {SIGINT, SIGTERM};
static struct sigaction inherited[ARRAY_LENGTH(signals)];
/* What else a closed terminal, a scheduler or a limit sends, and would end the process. */
static const int others[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU, SIGXFSZ};
static struct sigaction others_inherited[ARRAY_LENGTH(others)];
static atomic_int deferred;
static bool catching;
static atomic_int caught;
static atomic_bool deferring;

static void note_signal(int signal)
{
    int none = 0;
    if (!atomic_compare_exchange_strong(&caught, &none, signal) && signal == SIGINT && !deferring)
        _exit(STATUS_SIGNAL_BASE + signal);
}

static void defer_signal(int signal)
{
    deferred = signal;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    caught = 0;
    catching = true;
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &inherited[i]) == 0 && inherited[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
}

void interrupt_release(void)
{
    for (size_t i = 0; catching && i < ARRAY_LENGTH(signals); i++)
        sigaction(signals[i], &inherited[i], NULL);
    for (size_t i = 0; deferring && i < ARRAY_LENGTH(others); i++)
        sigaction(others[i], &others_inherited[i], NULL);
    catching = false;
    deferring = false;
    int signal = atomic_exchange(&deferred, 0);
    if (signal)
        raise(signal);
}

void interrupt_defer_all(void)
{
    struct sigaction action = {.sa_handler = defer_signal, .sa_flags = SA_RESTART};
    deferring = true;
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        sigaction(others[i], &action, &others_inherited[i]);
}

const atomic_int *interrupt_flag(void)
{
    return &caught;
}
