#include <stdlib.h>
#include <string.h>

#include "io/memory_array.h"
#include "io/source.h"

struct memory_source {
    struct source source;
    struct source_part part;
    const uint8_t *pixels;
};

static void close_array(struct source *source)
{
    source_release(source);
    free(source);
}

static struct error *locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count)
{
    (void)part;
    for (size_t i = 0; i < count; i++) {
        places[i].pointer = ((const struct memory_source *)source)->pixels;
        places[i].bytes = SIZE_MAX;
    }
    return NULL;
}

/* No name leads to it, so it is not among source_formats. */
static const struct source_format memory_format = {.close = close_array, .locate = locate};

static void order_by_strides(struct source_part *part)
{
    for (int axis = 0; axis < part->rank; axis++) {
        int place = axis;
        for (; place > 0 && labs(part->strides[part->order[place - 1]]) < labs(part->strides[axis]);
             place--)
            part->order[place] = part->order[place - 1];
        part->order[place] = axis;
    }
}

struct error *source_open_array(const char *name, const struct memory_array *array,
                                struct source **source)
{
    struct memory_source *own = calloc(1, sizeof *own);
    *source = (struct source *)own;
    if (!own)
        return error_out_of_memory();
    own->source = (struct source){&memory_format, strdup(name)};
    if (!own->source.name)
        return error_out_of_memory();
    own->pixels = array->pixels;
    own->source.gpu = array->gpu;
    struct source_part *part = &own->part;
    *part = (struct source_part){.type = array->type, .access = ACCESS_MEMORY};
    struct error *error = part_set_extents(part, array->rank, array->extents);
    if (error)
        return source_blame(*source, 0, error);
    /* The stride of an axis of length 1 means nothing, and NumPy may leave anything there. */
    for (int axis = 0; axis < part->rank; axis++)
        part->strides[axis] = part->extents[axis] > 1 ? array->strides[axis] : 0;
    order_by_strides(part);
    return source_set_only_part(*source, part);
}

const struct memory_array *array_named(struct array_list list, const char *name)
{
    for (size_t i = 0; name && i < list.count; i++)
        if (strcmp(list.arrays[i].name, name) == 0)
            return &list.arrays[i].array;
    return NULL;
}

bool is_array_name(const char *name)
{
    const char *end = strrchr(name, ' ');
    return name[0] == '<' && end && strcmp(end, ARRAY_NAME_END) == 0;
}
