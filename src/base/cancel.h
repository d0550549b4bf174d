/* Cancelling is a flag, which any thread or a signal handler may set. It holds 0, or the signal
 * that the run is to name as the reason. A NULL flag is never set. */
#ifndef SLABCORR_BASE_CANCEL_H
#define SLABCORR_BASE_CANCEL_H

#include <signal.h>
#include <stdatomic.h>

#include "base/error.h"

static inline bool is_cancelled(const atomic_int *flag)
{
    return flag && *flag;
}

static inline struct error *error_if_cancelled(const atomic_int *flag)
{
    int reason = flag ? *flag : 0;
    if (!reason)
        return NULL;
    return error_new(STATUS_SIGNAL_BASE + reason, "stopped by %s",
                     reason == SIGINT ? "SIGINT" : "SIGTERM");
}

#endif
