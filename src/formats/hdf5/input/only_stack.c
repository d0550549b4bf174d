#include "formats/hdf5/input/only_stack.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/hdf5/input/array.h"
#include "formats/hdf5/input/catalogue.h"

enum { NAMES_SHOWN = 8 };

static bool have_same_frames(const struct array *a, const struct array *b)
{
    const struct source *one = &a->source, *other = &b->source;
    if (one->rank != other->rank ||
        memcmp(one->extents + 1, other->extents + 1, (size_t)(one->rank - 1) * sizeof(size_t)) != 0)
        return false;
    size_t count = size_min(one->extents[0], other->extents[0]);
    if ((one->extents[0] > count && !other->loss) || (other->extents[0] > count && !one->loss))
        return false;
    for (size_t index = 0; index < count;) {
        struct span left = source_span_at(one, index), right = source_span_at(other, index);
        if (left.part_first != right.part_first ||
            !hdf5_same_object(a->datasets[left.part].identity, b->datasets[right.part].identity))
            return false;
        bool go_together = left.step == 1 && right.step == 1 && left.part_step == right.part_step;
        index += go_together ? size_min(left.count, right.count) : 1;
    }
    return count > 0;
}

/* Of names for the same frames: one that knows of a loss, and then a master's group. */
static size_t find_one_name(const char *file, const struct name_list *stacks)
{
    struct array first = {0}, other = {0};
    size_t best = 0;
    int best_merit = -1;
    for (size_t i = 0; best < stacks->count && i < stacks->count; i++) {
        struct array *array = i ? &other : &first;
        enum found_kind kind = FOUND_DATASET;
        struct error *error = array_open_path(array, file, stacks->names[i], &kind);
        int merit = 2 * (array->source.loss != NULL) + (kind == FOUND_SERIES);
        if (error || (i && !have_same_frames(&first, &other)))
            best = stacks->count;
        else if (merit > best_merit)
            best = i, best_merit = merit;
        error_free(error);
        array_release(&other);
    }
    array_release(&first);
    return best;
}

static struct error *refuse_ambiguity(const char *file, const struct name_list *candidates,
                                      const char *kind)
{
    char *list = name_list_join(candidates, ", ", NAMES_SHOWN);
    struct error *error =
        list ? error_refused("it holds %zu %s (%s); name one, as in %s:%s, or a group of frames",
                             candidates->count, kind, list, file, candidates->names[0])
             : error_out_of_memory();
    free(list);
    return error;
}

/* As a master's files are, or the signal of an NXdata. */
static bool is_declared_as_data(hid_t file, const char *path)
{
    hid_t object = hdf5_try_object(file, path);
    bool is_series = object >= 0 && H5Iget_type(object) == H5I_GROUP;
    hdf5_close(object);
    char *folder = path_folder(path);
    hid_t parent = folder ? hdf5_try_object(file, folder) : H5I_INVALID_HID;
    bool is_signal = hdf5_attribute_is(parent, "signal", path_base_name(path));
    hdf5_close(parent);
    free(folder);
    return is_series || is_signal;
}

static bool is_named_as_data(const char *path)
{
    static const char *const words[] = {"data", "image", "frame", "movie", "stack"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (strcasestr(path_base_name(path), words[i]))
            return true;
    return false;
}

/* What is lost may be the stack, and then no other must stand in for it. If it is more likely
 * something else, it is passed over. `stack` may be NULL. */
static struct error *check_link(hid_t file, const char *link, const char *stack,
                                struct discovery *found)
{
    bool is_declared = is_declared_as_data(file, link);
    if (stack && !is_declared && is_declared_as_data(file, stack))
        return NULL;
    hid_t object = H5I_INVALID_HID;
    struct error *loss = hdf5_open_object(file, link, &object);
    hdf5_close(object);
    if (!loss || !stack)
        return loss;
    struct error *error = NULL;
    if (is_declared || is_named_as_data(link)) {
        error = error_refused("%s; if the other stack is meant, name it as %s:%s", loss->message,
                              found->file, stack);
    } else if (!found->passed_over) {
        found->passed_over = strdup(loss->message);
        error = found->passed_over ? NULL : error_out_of_memory();
    }
    error_free(loss);
    return error;
}

static struct error *note_unreadable(const struct name_list *unreadable, struct discovery *found)
{
    if (!unreadable->count)
        return NULL;
    char *list = name_list_join(unreadable, ", ", NAMES_SHOWN);
    if (list)
        found->passed_over = text_format(
            "%s cannot be read, since only plain integers and floating-point numbers can, and no "
            "complex or compound ones",
            list);
    free(list);
    return found->passed_over ? NULL : error_out_of_memory();
}

static struct error *choose(hid_t file, const struct catalogue *catalogue, struct discovery *found)
{
    bool has_stacks = catalogue->stacks.count > 0;
    const struct name_list *candidates = has_stacks                ? &catalogue->stacks
                                         : catalogue->images.count ? &catalogue->images
                                                                   : &catalogue->aligned;
    size_t chosen = candidates->count == 1 ? 0 : candidates->count;
    if (catalogue->stacks.count > 1)
        chosen = find_one_name(found->file, candidates);
    if (has_stacks && chosen == candidates->count)
        return refuse_ambiguity(found->file, candidates, "stacks");
    struct error *error = NULL;
    for (size_t i = 0; !error && i < catalogue->broken_links.count; i++)
        error = check_link(file, catalogue->broken_links.names[i],
                           has_stacks ? candidates->names[chosen] : NULL, found);
    if (!error && !has_stacks)
        error = note_unreadable(&catalogue->unreadable, found);
    if (error)
        return error;
    if (candidates->count == 0)
        return error_refused("it holds no numeric dataset with two or more axes%s%s",
                             found->passed_over ? "; " : "",
                             found->passed_over ? found->passed_over : "");
    if (chosen == candidates->count)
        return refuse_ambiguity(found->file, candidates,
                                candidates == &catalogue->images ? "images"
                                                                 : "results with images");
    free(found->path);
    found->path = strdup(candidates->names[chosen]);
    return found->path ? NULL : error_out_of_memory();
}

struct error *choose_only_stack(hid_t file, struct discovery *found)
{
    struct catalogue catalogue;
    struct error *error = catalogue_make(file, &catalogue);
    if (!error)
        error = choose(file, &catalogue, found);
    catalogue_release(&catalogue);
    return error;
}
