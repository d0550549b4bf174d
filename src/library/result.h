#ifndef SLABCORR_LIBRARY_RESULT_H
#define SLABCORR_LIBRARY_RESULT_H

#include "formats/memory/memory_sink.h"
#include "library/slabcorr.h"

/* Takes the arrays, or releases them if there is an error. `result` may be NULL. */
struct error *result_publish(struct memory_result *arrays, struct error *error,
                             slabcorr_result **result);

#endif
