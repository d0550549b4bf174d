/* Arrays that grow. */
#ifndef SLABCORR_BASE_LIST_H
#define SLABCORR_BASE_LIST_H

#include "base/error.h"

/* Makes room for element `count` in the array that `elements` points to. The capacity is implied by
 * the count, so an array must grow through here alone. */
struct error *list_grow(void *elements, size_t count, size_t element_bytes);

/* Strings that the list owns. */
struct name_list {
    char **names;
    size_t count;
};

/* Takes `name`, which may be the NULL of a failed allocation. */
struct error *name_list_take(struct name_list *list, char *name);
bool name_list_has(const struct name_list *list, const char *name);

/* The first `most`, and "..." for any others. Free it; NULL if memory ran out. */
char *name_list_join(const struct name_list *list, const char *separator, size_t most);

/* Keeps the first `count`. */
void name_list_shorten(struct name_list *list, size_t count);
void name_list_sort_naturally(struct name_list *list);
void name_list_release(struct name_list *list);

#endif
