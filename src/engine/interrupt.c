#include "engine/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/error.h"

static const int signals[] = {SIGINT, SIGTERM};
static struct sigaction inherited[ARRAY_LENGTH(signals)];
static bool catching;
static atomic_int caught;
static atomic_bool deferring;

static void note_signal(int signal)
{
    int none = 0;
    if (!atomic_compare_exchange_strong(&caught, &none, signal) && signal == SIGINT && !deferring)
        _exit(STATUS_SIGNAL_BASE + signal);
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    caught = 0;
    deferring = false;
    catching = true;
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &inherited[i]) == 0 && inherited[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
}

void interrupt_release(void)
{
    for (size_t i = 0; catching && i < ARRAY_LENGTH(signals); i++)
        sigaction(signals[i], &inherited[i], NULL);
    catching = false;
}

void interrupt_defer_all(void)
{
    deferring = true;
}

int interrupt_signal(void)
{
    return caught;
}
