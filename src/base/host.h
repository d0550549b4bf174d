/* What this process may use of the machine. */
#ifndef SLABCORR_BASE_HOST_H
#define SLABCORR_BASE_HOST_H

#include <locale.h>

#include "base/text.h"

/* Monotonic time. */
double host_seconds(void);

/* Free memory, within the control group's and the address space's limits. */
size_t host_available_memory(void);

/* OMP_NUM_THREADS, or else this process's share of the processors that it may use, within the
 * control group's quota. */
int host_default_threads(size_t sharers);

/* Whether it is, though the machine has two or more for each of `processes`. */
bool host_is_bound_to_one_core(size_t processes);

struct short_text host_processor_name(void);

/* Zeroed whole pages, which a GPU can pin. NULL if there is no room. */
void *host_map(size_t bytes);
void host_unmap(void *pages, size_t bytes);

/* As malloc, on huge pages where they fit. Unlike a map, what is freed may serve the next job,
 * which then need not fault it in. */
void *host_allocate(size_t bytes);
void *host_allocate_zeroed(size_t bytes);

/* Gives fresh memory its pages at once, and changes no byte. A page that is read before it is
 * written, as by a sum, would otherwise fault twice and interrupt every other thread. */
void host_populate(void *memory, size_t bytes);

/* From now on, small amounts of freed memory are kept, so that the next job need not fault them in.
 */
void host_keep_freed_memory(void);

/* For the calling thread, since a program that uses the library may read 0.5 as 0. Give what it
 * returns to uselocale afterwards. */
locale_t host_use_c_locale(void);

#endif
