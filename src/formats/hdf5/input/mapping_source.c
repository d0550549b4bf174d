#include "formats/hdf5/input/mapping_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/hdf5/hdf5.h"

typedef ssize_t name_getter(hid_t creation, size_t mapping, char *name, size_t size);

/* In a mapping's names "%%" is a percent sign, and "%b" the number of a block. */
static char *mapping_name(name_getter *get, hid_t creation, size_t mapping, size_t block)
{
    ssize_t length = get(creation, mapping, NULL, 0);
    char *pattern = length >= 0 ? calloc(1, (size_t)length + 1) : NULL;
    char *name = NULL;
    size_t size = 0;
    FILE *stream = pattern ? open_memstream(&name, &size) : NULL;
    if (stream) {
        get(creation, mapping, pattern, (size_t)length + 1);
        for (const char *from = pattern; *from; from++) {
            bool escape = from[0] == '%' && from[1];
            from += escape;
            if (escape && *from == 'b')
                fprintf(stream, "%zu", block);
            else
                fputc(*from, stream);
        }
        fclose(stream);
    }
    free(pattern);
    return name;
}

/* HDF5 tries each folder of the variable's list, and then all of it as one, in which alone it knows
 * of the origin. Finding a file that it would not find means reading fill values. */
static struct error *list_folders(const char *virtual_file, struct name_list *folders)
{
    const char *prefix = getenv("HDF5_VDS_PREFIX");
    struct error *error = NULL;
    for (const char *next = prefix; !error && next && *next;) {
        size_t length = strcspn(next, ":");
        error = length ? name_list_take(folders, strndup(next, length)) : NULL;
        next += length + (next[length] == ':');
    }
    if (!error && prefix && *prefix)
        error = name_list_take(folders, hdf5_expand_prefix(prefix, virtual_file));
    if (!error)
        error = name_list_take(folders, path_folder(virtual_file));
    if (!error)
        error = name_list_take(folders, strdup("."));
    char *resolved = realpath(virtual_file, NULL);
    if (!error && resolved)
        error = name_list_take(folders, path_folder(resolved));
    free(resolved);
    return error;
}

/* Gives the place beside the virtual dataset's file if it is nowhere. */
static char *find_file(const char *virtual_file, const char *name)
{
    if (strcmp(name, ".") == 0)
        return strdup(virtual_file);
    if (name[0] == '/' && file_exists(name))
        return strdup(name);
    struct name_list folders = {0};
    struct error *error = list_folders(virtual_file, &folders);
    char *found = NULL;
    for (size_t i = 0; !error && !found && i < folders.count; i++) {
        found = path_join(folders.names[i], name[0] == '/' ? path_base_name(name) : name);
        if (found && !file_exists(found)) {
            free(found);
            found = NULL;
        }
    }
    char *beside = error || found ? NULL : path_folder(virtual_file);
    if (beside)
        found = path_join(beside, name);
    free(beside);
    error_free(error);
    name_list_release(&folders);
    return found;
}

char *mapping_source_file(hid_t creation, size_t mapping, size_t block, const char *virtual_file)
{
    char *name = mapping_name(H5Pget_virtual_filename, creation, mapping, block);
    char *file = name ? find_file(virtual_file, name) : NULL;
    free(name);
    return file;
}

char *mapping_source_path(hid_t creation, size_t mapping, size_t block)
{
    char *name = mapping_name(H5Pget_virtual_dsetname, creation, mapping, block);
    char *path = name ? hdf5_child_path("/", name) : NULL;
    free(name);
    return path;
}
