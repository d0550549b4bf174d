#ifndef SLABCORR_TESTS_FUZZ_REPEAT_H
#define SLABCORR_TESTS_FUZZ_REPEAT_H

#include "options/request.h"

/* Both kinds of config that are written for a request must read back as its values. */
void require_repeatable(const struct request *request);

#endif
