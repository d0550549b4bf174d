/* The limits that a scheduler or a container has set, by version 1 or 2 of Linux's control groups.
 */
#ifndef SLABCORR_BASE_CONTROL_GROUP_H
#define SLABCORR_BASE_CONTROL_GROUP_H

#include <stddef.h>

/* Goes before /proc and /sys. Tests set it. */
extern const char *control_group_root;

/* SIZE_MAX where there is none. */
size_t control_group_memory(void);
size_t control_group_processors(void); /* the quota of processor time, rounded up */

#endif
