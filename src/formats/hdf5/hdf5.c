#include "formats/hdf5/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/hdf5/codec_plugins.h"
#include "formats/hdf5/inplace/undo_record.h"
#include "formats/hdf5/input/probe_driver.h"
#include "formats/picture.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void hdf5_lock(void)
{
    static bool started;
    /* A thread-safe build of HDF5 keeps an error stack, and its printing, for each thread. */
    static _Thread_local bool silenced;
    pthread_mutex_lock(&mutex);
    /* After a close that failed, as on a full disk, the library's exit handler would crash. */
    if (!started)
        H5dont_atexit();
    if (!silenced)
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (!started)
        codec_plugins_register();
    started = silenced = true;
}

void hdf5_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static herr_t note_innermost(unsigned depth, const H5E_error2_t *entry, void *context)
{
    struct short_text *reason = context;
    if (entry->min_num == H5E_TRUNCATED)
        *reason = (struct short_text){"the file is truncated; was it copied completely?"};
    else if (entry->min_num == H5E_NOTHDF5)
        *reason = (struct short_text){"it is not an HDF5 file"};
    else if (depth == 0 && entry->desc)
        snprintf(reason->text, sizeof reason->text, "%.*s", (int)strcspn(entry->desc, "\n"),
                 entry->desc);
    return 0;
}

struct short_text hdf5_reason(void)
{
    struct short_text reason = {"HDF5 gave no reason"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, &reason);
    return reason;
}

/* HDF5 buries the system's reason in a long line of addresses. */
struct error *hdf5_write_failure(void)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
        return error_from_errno("cannot write it");
    return error_failed("cannot write it: %s", hdf5_reason().text);
}

void hdf5_close(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

static struct error *explain_unopened(const char *file)
{
    struct error *error = picture_refuse_as_input(file);
    return error ? error : error_refused("cannot open %s: %s", file, hdf5_reason().text);
}

struct error *hdf5_open_file(const char *file, hid_t *id)
{
    *id = H5I_INVALID_HID;
    struct stat status;
    if (stat(file, &status) != 0 || access(file, R_OK) != 0)
        return error_as_refusal(error_from_errno("cannot open %s", file));
    if (S_ISDIR(status.st_mode))
        return error_refused("cannot open %s: it is a folder, not an HDF5 file; slabcorr import "
                             "makes one from TIFF or PNG files",
                             file);
    if (!S_ISREG(status.st_mode))
        return error_refused("cannot open %s: it is a device or pipe, not an HDF5 file", file);
    struct error *error = undo_record_repair(file);
    if (error)
        return error;
    hid_t access_list = probe_driver_access_list();
    *id = H5Fopen(file, H5F_ACC_RDONLY, access_list);
    if (*id < 0)
        error = explain_unopened(file);
    hdf5_close(access_list);
    return error;
}

static struct error *explain_broken_link(hid_t file, const char *path, struct short_text reason)
{
    H5L_info_t link;
    if (H5Lget_info(file, path, &link, H5P_DEFAULT) < 0)
        return error_refused("there is no %s in the file; `slabcorr inspect` lists its images",
                             path);
    if (link.type != H5L_TYPE_SOFT && link.type != H5L_TYPE_EXTERNAL)
        return error_refused("cannot open %s: %s", path, reason.text);

    char *value = calloc(1, link.u.val_size + 1);
    if (!value)
        return error_out_of_memory();
    const char *other_file = "this file";
    const char *other_path = value;
    H5Lget_val(file, path, value, link.u.val_size, H5P_DEFAULT);
    if (link.type == H5L_TYPE_EXTERNAL)
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &other_file, &other_path);
    struct error *error = error_refused("%s links to %s in %s, which is missing or unreadable (%s)",
                                        path, other_path, other_file, reason.text);
    free(value);
    return error;
}

hid_t hdf5_dataset_access(void)
{
    hid_t access_list = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_efile_prefix(access_list, "${ORIGIN}");
    return access_list;
}

hid_t hdf5_try_object(hid_t location, const char *path)
{
    hid_t access_list = hdf5_dataset_access();
    hid_t dataset = H5Dopen2(location, path, access_list);
    hdf5_close(access_list);
    return dataset >= 0 ? dataset : H5Oopen(location, path, H5P_DEFAULT);
}

struct error *hdf5_open_object(hid_t file, const char *path, hid_t *object)
{
    *object = hdf5_try_object(file, path);
    if (*object >= 0)
        return NULL;
    char *prefix = strdup(path);
    if (!prefix)
        return error_out_of_memory();
    struct short_text reason = hdf5_reason();
    for (char *end = strchr(prefix + (*prefix != '\0'), '/'); end; end = strchr(end + 1, '/')) {
        *end = '\0';
        hid_t step = H5Oopen(file, prefix, H5P_DEFAULT);
        if (step < 0)
            break;
        hdf5_close(step);
        *end = '/';
    }
    struct error *error = explain_broken_link(file, prefix, reason);
    free(prefix);
    return error;
}

struct listing {
    struct name_list *names;
    struct error *error;
};

static herr_t note_link(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group, (void)link;
    struct listing *listing = context;
    listing->error = name_list_take(listing->names, strdup(name));
    return listing->error ? -1 : 0;
}

struct error *hdf5_list_group(hid_t group, struct name_list *names)
{
    struct listing listing = {names, NULL};
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_link, &listing) < 0)
        return listing.error ? listing.error
                             : error_refused("cannot list a group: %s", hdf5_reason().text);
    name_list_sort_naturally(names);
    return NULL;
}

hid_t native_type(enum pixel_type type)
{
    const hid_t types[PIXEL_TYPE_COUNT] = {
        [PIXEL_U8] = H5T_NATIVE_UINT8,   [PIXEL_I8] = H5T_NATIVE_INT8,
        [PIXEL_U16] = H5T_NATIVE_UINT16, [PIXEL_I16] = H5T_NATIVE_INT16,
        [PIXEL_U32] = H5T_NATIVE_UINT32, [PIXEL_I32] = H5T_NATIVE_INT32,
        [PIXEL_U64] = H5T_NATIVE_UINT64, [PIXEL_I64] = H5T_NATIVE_INT64,
        [PIXEL_F16] = H5I_INVALID_HID,   [PIXEL_F32] = H5T_NATIVE_FLOAT,
        [PIXEL_F64] = H5T_NATIVE_DOUBLE,
    };
    return types[type];
}

hid_t pixel_file_type(enum pixel_type pixel)
{
    if (pixel != PIXEL_F16)
        return H5Tcopy(native_type(pixel));
    hid_t half = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    return half;
}

hid_t hdf5_text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static char *read_text(hid_t attribute, hid_t type)
{
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *owned = NULL;
        if (H5Aread(attribute, type, &owned) >= 0 && owned)
            text = strdup(owned);
        H5free_memory(owned);
        return text;
    }
    text = calloc(1, H5Tget_size(type) + 1);
    if (text && H5Aread(attribute, type, text) < 0)
        text[0] = '\0';
    if (text && H5Tget_strpad(type) == H5T_STR_SPACEPAD)
        for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
            text[end - 1] = '\0';
    return text;
}

char *hdf5_text_attribute(hid_t object, const char *name)
{
    if (H5Aexists(object, name) <= 0)
        return NULL;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    bool is_text = H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    char *text = is_text ? read_text(attribute, type) : NULL;
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
    return text;
}

char *hdf5_file_name(hid_t object)
{
    ssize_t length = H5Fget_name(object, NULL, 0);
    char *name = length > 0 ? calloc(1, (size_t)length + 1) : NULL;
    if (name)
        H5Fget_name(object, name, (size_t)length + 1);
    return name;
}

char *hdf5_child_path(const char *group, const char *name)
{
    if (name[0] == '/')
        return strdup(name);
    bool has_slash = group[0] && group[strlen(group) - 1] == '/';
    return text_format("%s%s%s", group, has_slash ? "" : "/", name);
}
