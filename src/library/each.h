/* --each: a result for every input, from one start of the devices. */
#ifndef SLABCORR_LIBRARY_EACH_H
#define SLABCORR_LIBRARY_EACH_H

#include "library/job.h"

/* Goes on after an input that fails, with a warning, and then returns the status of the first.
 * `result` gets only the attribute "results", with their names. It and the session may be NULL. */
struct error *each_run(slabcorr_job *job, struct session *session, struct memory_result *result);

#endif
