#include "formats/hdf5/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/hdf5/abilities.h"
#include "formats/hdf5/codec_plugins.h"
#include "formats/hdf5/inplace/undo_record.h"
#include "formats/hdf5/input/probe_driver.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* A file that failed to close stays on HDF5's list, and whatever goes through that crashes. */
static bool may_have_broken_file;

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
    codec_plugins_register();
    started = silenced = true;
}

void hdf5_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void hdf5_withdraw_filters(void)
{
    pthread_mutex_lock(&mutex);
    if (!may_have_broken_file)
        codec_plugins_withdraw();
    pthread_mutex_unlock(&mutex);
}

static herr_t note_innermost(unsigned depth, const H5E_error2_t *entry, void *context)
{
    struct short_text *reason = context;
    if (entry->min_num == H5E_TRUNCATED)
        *reason = (struct short_text){"the file is truncated; was it copied completely?"};
    else if (entry->min_num == H5E_NOTHDF5)
        *reason = (struct short_text){"it is not an HDF5 file"};
    else if (depth == 0 && entry->desc &&
             (entry->min_num == H5E_VERSION || strstr(entry->desc, "version")))
        *reason = format_short("it is damaged, or in a format newer than this build's HDF5 %d.%d; "
                               "build with a newer HDF5, or copy it with that one's h5repack "
                               "--low=0 --high=2",
                               H5_VERS_MAJOR, H5_VERS_MINOR);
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
    if (id > 0 && H5Idec_ref(id) < 0)
        may_have_broken_file = true;
}

herr_t hdf5_close_file(hid_t file)
{
    herr_t outcome = H5Fclose(file);
    may_have_broken_file |= outcome < 0;
    return outcome;
}

struct error *hdf5_open_file(const char *file, hid_t *id)
{
    *id = H5I_INVALID_HID;
    struct stat status;
    if (stat(file, &status) != 0 || access(file, R_OK) != 0)
        return error_as_refusal(error_from_errno("cannot open %s", file));
    if (S_ISDIR(status.st_mode))
        return error_refused("cannot open %s: it is a folder, not an HDF5 file", file);
    if (!S_ISREG(status.st_mode))
        return error_refused("cannot open %s: it is a device or pipe, not an HDF5 file", file);
    struct error *error = undo_record_repair(file);
    if (error)
        return error;
    hid_t access_list = probe_driver_access_list();
    *id = H5Fopen(file, H5F_ACC_RDONLY, access_list);
    if (*id < 0)
        error = error_refused("cannot open %s: %s", file, hdf5_reason().text);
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

/* HDF5 ends a numbered series of sources at the first that is missing. Looking this far past it
 * turns a lost file into a refusal instead of a shorter stack. */
enum { LONGEST_NOTICED_GAP = 16 };

hid_t hdf5_dataset_access(void)
{
    hid_t access_list = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_efile_prefix(access_list, HDF5_ORIGIN);
    H5Pset_virtual_printf_gap(access_list, LONGEST_NOTICED_GAP);
    return access_list;
}

char *hdf5_expand_prefix(const char *prefix, const char *file)
{
    if (!starts_with(prefix, HDF5_ORIGIN))
        return strdup(prefix);
    char *folder = path_folder(file);
    const char *rest = prefix + strlen(HDF5_ORIGIN);
    char *expanded =
        folder ? text_format("%s%s%s", folder, *rest && *rest != '/' ? "/" : "", rest) : NULL;
    free(folder);
    return expanded;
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

struct object_identity hdf5_identity(hid_t object)
{
    struct stat status = {0};
    fstat(probe_driver_descriptor(object), &status);
    struct object_identity identity = {status.st_dev, status.st_ino};
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info = {0};
    H5Oget_info3(object, &info, H5O_INFO_BASIC);
    memcpy(identity.address, &info.token, sizeof info.token);
#else
    H5O_info_t info = {0};
    H5Oget_info2(object, &info, H5O_INFO_BASIC);
    memcpy(identity.address, &info.addr, sizeof info.addr);
#endif
    return identity;
}

bool hdf5_same_object(struct object_identity a, struct object_identity b)
{
    return memcmp(&a, &b, sizeof a) == 0;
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

static herr_t read_value(hid_t object, hid_t type, hid_t selection, void *value)
{
    if (H5Iget_type(object) == H5I_ATTR)
        return H5Aread(object, type, value);
    hid_t scalar = H5Screate(H5S_SCALAR);
    herr_t outcome = H5Dread(object, type, scalar, selection, H5P_DEFAULT, value);
    hdf5_close(scalar);
    return outcome;
}

static char *read_text(hid_t object, hid_t type, hid_t selection)
{
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *owned = NULL;
        if (read_value(object, type, selection, &owned) >= 0 && owned)
            text = strdup(owned);
        H5free_memory(owned);
        return text;
    }
    text = calloc(1, H5Tget_size(type) + 1);
    if (text && read_value(object, type, selection, text) < 0)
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
    char *text = is_text ? read_text(attribute, type, space) : NULL;
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
    return text;
}

char *hdf5_dataset_text(hid_t dataset, size_t index)
{
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_ndims(space);
    bool has_it =
        H5Tget_class(type) == H5T_STRING && rank <= 1 &&
        (hssize_t)index < H5Sget_simple_extent_npoints(space) &&
        (rank == 0 || H5Sselect_elements(space, H5S_SELECT_SET, 1, &(hsize_t){index}) >= 0);
    char *text = has_it ? read_text(dataset, type, space) : NULL;
    hdf5_close(space);
    hdf5_close(type);
    return text;
}

bool hdf5_attribute_is(hid_t object, const char *name, const char *text)
{
    char *own = hdf5_text_attribute(object, name);
    bool is = own && strcmp(own, text) == 0;
    free(own);
    return is;
}

bool hdf5_number_attribute(hid_t object, const char *name, size_t count, double *values)
{
    if (H5Aexists(object, name) <= 0)
        return false;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool has_them = H5Sget_simple_extent_npoints(space) == (hssize_t)count &&
                    H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    hdf5_close(space);
    hdf5_close(attribute);
    return has_them;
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
