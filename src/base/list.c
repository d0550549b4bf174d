#include "base/list.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct error *list_grow(void *elements, size_t count, size_t element_bytes)
{
    bool full = (count & (count - 1)) == 0;
    if (!full)
        return NULL;
    void *array = NULL;
    memcpy(&array, elements, sizeof array);
    array = reallocarray(array, count ? 2 * count : 1, element_bytes);
    if (!array)
        return error_out_of_memory();
    memcpy(elements, &array, sizeof array);
    return NULL;
}

struct error *name_list_take(struct name_list *list, char *name)
{
    struct error *error =
        name ? list_grow(&list->names, list->count, sizeof *list->names) : error_out_of_memory();
    if (error)
        free(name);
    else
        list->names[list->count++] = name;
    return error;
}

static int compare_names(const void *a, const void *b)
{
    return natural_compare(*(char *const *)a, *(char *const *)b);
}

void name_list_sort_naturally(struct name_list *list)
{
    if (list->count > 1)
        qsort(list->names, list->count, sizeof *list->names, compare_names);
}

void name_list_release(struct name_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->names[i]);
    free(list->names);
    *list = (struct name_list){0};
}
