/* An identity is what a run's numbers depend on, as lines of "name = value". */
#ifndef SLABCORR_IO_IDENTITY_COMPARE_H
#define SLABCORR_IO_IDENTITY_COMPARE_H

#include "base/error.h"

/* Refuses with the name of the first thing that differs. */
struct error *identity_compare(const char *stored, const char *current);

#endif
