/* --each: a run for every input, in one session. */
#ifndef SLABCORR_CLI_EACH_H
#define SLABCORR_CLI_EACH_H

#include "options/request.h"

/* Goes on past a bad input, and ends with the status of the first. */
struct error *execute_each(struct request *request);

#endif
