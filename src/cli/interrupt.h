/* SIGINT and SIGTERM ask a run to stop after the batches in flight. A second SIGINT ends it at
 * once, as an impatient user means it to, unless a file is being changed in place. */
#ifndef SLABCORR_CLI_INTERRUPT_H
#define SLABCORR_CLI_INTERRUPT_H

#include <stdatomic.h>

/* A signal that was inherited as ignored, as under nohup or in the background, stays so. */
void interrupt_catch(void);
void interrupt_release(void);

/* Until interrupt_release, no signal that is commonly sent ends the process, but for SIGKILL. */
void interrupt_defer_all(void);

/* A job's flag for cancelling: the first signal caught, or 0. */
const atomic_int *interrupt_flag(void);

#endif
