#include "formats/zarr/zarr_store.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "io/locator.h"

enum { NAMES_SHOWN = 8 };

struct node {
    json_t *metadata, *attributes;
    char *attributes_file;
    bool is_array;
};

static bool has_file(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    bool exists = path && file_exists(path);
    free(path);
    return exists;
}

/* NULL if it has none. */
static const char *metadata_name(const char *folder)
{
    static const char *const names[] = {"zarr.json", ".zarray", ".zgroup"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (has_file(folder, names[i]))
            return names[i];
    return NULL;
}

bool is_zarr_folder(const char *folder)
{
    return metadata_name(folder) != NULL;
}

static struct error *load(const char *folder, const char *name, struct node *node, json_t **json)
{
    char *text = NULL;
    free(node->attributes_file);
    const char *path = node->attributes_file = text_format("%s/%s", folder, name);
    struct error *error =
        path ? file_read_text(path, LIMIT_METADATA_BYTES, &text) : error_out_of_memory();
    if (!error)
        error = error_add_context(zarr_parse(text, json), "%s", path);
    free(text);
    return error;
}

/* Release it after an error too. */
static struct error *node_open(const char *folder, struct node *node)
{
    const char *name = metadata_name(folder);
    *node = (struct node){0};
    if (!name)
        return error_refused(
            "%s is no Zarr group or array: it has no zarr.json, .zgroup or .zarray", folder);
    struct error *error = load(folder, name, node, &node->metadata);
    node->is_array = strcmp(name, ".zarray") == 0 ||
                     strcmp(json_text(node->metadata, "node_type"), "array") == 0;
    if (!error && name[0] == '.' && has_file(folder, ".zattrs"))
        return load(folder, ".zattrs", node, &node->attributes);
    node->attributes = json_incref(json_object_get(node->metadata, "attributes"));
    return error;
}

static void node_release(struct node *node)
{
    json_decref(node->metadata);
    json_decref(node->attributes);
    free(node->attributes_file);
}

struct search {
    const char *store;
    struct zarr_catalogue *catalogue;
    size_t nodes;
};

static struct error *search_node(struct search *search, const char *path, int depth);

static struct error *search_child(struct search *search, const char *path, const char *name,
                                  int depth)
{
    char *child = text_format("%s/%s", path, name);
    struct error *error = child ? search_node(search, child, depth + 1) : error_out_of_memory();
    free(child);
    return error;
}

static struct error *search_children(struct search *search, const char *folder, const char *path,
                                     int depth)
{
    struct name_list children = {0};
    struct error *error = folder_list(folder, &children);
    name_list_sort_naturally(&children);
    for (size_t i = 0; !error && i < children.count; i++)
        if (is_zarr_folder(children.names[i]))
            error = search_child(search, path, path_base_name(children.names[i]), depth);
    name_list_release(&children);
    return error;
}

static struct error *search_node(struct search *search, const char *path, int depth)
{
    if (depth > LIMIT_ZARR_DEPTH || ++search->nodes > LIMIT_ZARR_NODES)
        return error_refused("%s has more than %d groups and arrays, or %d levels of them; name "
                             "one, as in %s:/array",
                             search->store, LIMIT_ZARR_NODES, LIMIT_ZARR_DEPTH, search->store);
    char *folder = text_format("%s%s", search->store, path);
    if (!folder)
        return error_out_of_memory();
    struct node node;
    struct error *error = node_open(folder, &node);
    size_t rank = json_array_size(json_object_get(node.metadata, "shape"));
    const char *level = ome_zarr_finest_level(ome_zarr_image(node.attributes));
    if (!error && node.is_array && (rank >= 2 || depth == 0))
        error = name_list_take(rank > 2 ? &search->catalogue->stacks : &search->catalogue->images,
                               strdup(path));
    else if (!error && !node.is_array)
        error = *level ? search_child(search, path, level, depth)
                       : search_children(search, folder, path, depth);
    node_release(&node);
    free(folder);
    return error;
}

static void drop_last_slashes(char *path)
{
    for (size_t length = path ? strlen(path) : 0; length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
}

struct error *zarr_catalogue_make(const char *store, const char *path,
                                  struct zarr_catalogue *catalogue)
{
    *catalogue = (struct zarr_catalogue){0};
    return search_node(&(struct search){store, catalogue}, path && path[1] ? path : "", 0);
}

void zarr_catalogue_release(struct zarr_catalogue *catalogue)
{
    name_list_release(&catalogue->stacks);
    name_list_release(&catalogue->images);
}

static struct error *take_only_array(const char *name, const char *store,
                                     const struct zarr_catalogue *catalogue,
                                     struct zarr_choice *choice)
{
    const struct name_list *found =
        catalogue->stacks.count ? &catalogue->stacks : &catalogue->images;
    if (found->count == 0)
        return error_refused("%s: it holds no array with two or more axes", name);
    const char *path = found->names[0];
    if (found->count == 1) {
        choice->name = text_format("%s%s%s", store, *path ? ":" : "", path);
        choice->folder = text_format("%s%s", store, path);
        return choice->name && choice->folder ? NULL : error_out_of_memory();
    }
    char *list = name_list_join(found, ", ", NAMES_SHOWN);
    struct error *error =
        list ? error_refused("%s: it holds %zu %s (%s); name one, as in %s:%s", name, found->count,
                             catalogue->stacks.count ? "stacks" : "images", list, store, path)
             : error_out_of_memory();
    free(list);
    return error;
}

/* However a level is named, the group above it knows its axes. */
static struct error *find_ome_axes(struct zarr_choice *choice, struct input_log *log)
{
    char *folder = path_absolute(choice->folder), *above = folder ? strdup(folder) : NULL;
    struct error *error = above ? NULL : error_out_of_memory();
    bool is_found = false;
    for (char *slash = NULL; above && !error && !is_found && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        if (!is_zarr_folder(above))
            break;
        struct node node;
        error = node_open(above, &node);
        is_found = !error && ome_zarr_read_axes(ome_zarr_image(node.attributes),
                                                folder + (slash + 1 - above), &choice->axes);
        if (is_found)
            error = name_list_take(&log->files, strdup(node.attributes_file));
        node_release(&node);
    }
    free(above);
    free(folder);
    return error;
}

static struct error *read_array(struct zarr_choice *choice, struct input_log *log)
{
    struct node node;
    struct error *error = node_open(choice->folder, &node);
    if (!error)
        error =
            error_add_context(zarr_array_read(node.metadata, &choice->array), "%s", choice->name);
    const json_t *names = json_object_get(node.metadata, "dimension_names");
    zarr_read_dimension_names(names ? names : json_object_get(node.attributes, "_ARRAY_DIMENSIONS"),
                              &choice->axes);
    /* Early writers nested their chunks without saying so. */
    if (choice->array.separator == '.' && has_file(choice->folder, "0/."))
        choice->array.separator = '/';
    node_release(&node);
    if (!error)
        error = name_list_take(&log->files, strdup(choice->folder));
    if (!error)
        error = find_ome_axes(choice, log);
    size_t count = strlen(choice->axes.letters);
    if (!error && count && count != (size_t)choice->array.part.rank)
        error = error_refused("%s: its metadata names %zu axes, but it has %d", choice->name, count,
                              choice->array.part.rank);
    return error;
}

struct error *zarr_choose(const char *name, struct input_log *log, struct zarr_choice *choice)
{
    struct locator locator;
    struct zarr_catalogue catalogue = {0};
    *choice = (struct zarr_choice){0};
    struct error *error = locator_parse(name, &locator);
    drop_last_slashes(locator.file);
    drop_last_slashes(locator.path);
    if (!error)
        error = zarr_catalogue_make(locator.file, locator.path, &catalogue);
    if (!error)
        error = take_only_array(name, locator.file, &catalogue, choice);
    zarr_catalogue_release(&catalogue);
    locator_release(&locator);
    return error || !choice->folder ? error : read_array(choice, log);
}

void zarr_choice_release(struct zarr_choice *choice)
{
    free(choice->name);
    free(choice->folder);
}
