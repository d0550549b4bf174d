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

bool name_list_has(const struct name_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], name) == 0)
            return true;
    return false;
}

char *name_list_join(const struct name_list *list, const char *separator, size_t most)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    for (size_t i = 0; i < list->count && i <= most; i++)
        fprintf(stream, "%s%s", i ? separator : "", i < most ? list->names[i] : "...");
    fclose(stream);
    return text;
}

void name_list_shorten(struct name_list *list, size_t count)
{
    while (list->count > count)
        free(list->names[--list->count]);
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
    name_list_shorten(list, 0);
    free(list->names);
    *list = (struct name_list){0};
}
