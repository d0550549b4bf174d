#include "formats/hdf5/input/probe_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/hdf5/driver.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/inplace/undo_record.h"
#include "formats/hdf5/input/file_use.h"

struct probe_file {
    struct driver_file common;
    int descriptor;
    struct stat status;
    bool is_growing; /* past the end that its superblock gives, and while it is read */
};

/* A read into this very object is a probe, and is answered with its own place. */
static struct chunk_place probed;

static bool lacked_descriptors;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access_list, haddr_t most)
{
    (void)access_list, (void)most;
    /* The library opens some files itself, such as those behind external links. */
    struct error *damage = undo_record_repair(name);
    struct probe_file *file = damage || flags & H5F_ACC_RDWR ? NULL : calloc(1, sizeof *file);
    error_free(damage);
    if (!file)
        return NULL;
    /* Without O_NONBLOCK, a link to a pipe would wait for a writer. */
    file->descriptor = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor >= 0 && fstat(file->descriptor, &file->status) == 0) {
        file->is_growing = file_use_marked(file->descriptor) == FILE_GROWING;
        return &file->common.public;
    }
    if (file->descriptor >= 0)
        close(file->descriptor);
    else if (errno == EMFILE || errno == ENFILE)
        lacked_descriptors = true;
    free(file);
    return NULL;
}

static herr_t close_file(H5FD_t *public)
{
    close(((struct probe_file *)public)->descriptor);
    free(public);
    return 0;
}

static int compare_files(const H5FD_t *left, const H5FD_t *right)
{
    const struct stat *a = &((const struct probe_file *)left)->status;
    const struct stat *b = &((const struct probe_file *)right)->status;
    if (a->st_dev != b->st_dev)
        return a->st_dev < b->st_dev ? -1 : 1;
    return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

static herr_t query_features(const H5FD_t *file, unsigned long *features)
{
    *features = H5FD_FEAT_POSIX_COMPAT_HANDLE | H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
    if (!file || !((const struct probe_file *)file)->is_growing)
        *features |= H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

#define UNBOUNDED_END ((haddr_t)1 << 62)

static haddr_t get_end_of_address(const H5FD_t *file, H5FD_mem_t type)
{
    return ((const struct probe_file *)file)->is_growing ? UNBOUNDED_END
                                                         : driver_get_end_of_address(file, type);
}

static haddr_t get_end_of_file(const H5FD_t *public, H5FD_mem_t type)
{
    (void)type;
    const struct probe_file *file = (const struct probe_file *)public;
    return file->is_growing ? UNBOUNDED_END : (haddr_t)file->status.st_size;
}

static herr_t get_handle(H5FD_t *file, hid_t access_list, void **handle)
{
    (void)access_list;
    *handle = &((struct probe_file *)file)->descriptor;
    return 0;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer_list, haddr_t address,
                         size_t bytes, void *buffer)
{
    (void)transfer_list;
    if (buffer == &probed) {
        probed.address = address;
        probed.bytes = bytes;
        return 0;
    }
    ptrdiff_t count = file_read_at(((struct probe_file *)file)->descriptor, buffer, bytes, address);
    /* The library reads metadata ahead, past the end; pixels there would be made up. */
    if (count < 0 || (type == H5FD_MEM_DRAW && (size_t)count < bytes))
        return -1;
    memset((char *)buffer + count, 0, bytes - (size_t)count);
    return 0;
}

static herr_t refuse_to_write(H5FD_t *file, H5FD_mem_t type, hid_t transfer_list, haddr_t address,
                              size_t bytes, const void *buffer)
{
    (void)file, (void)type, (void)transfer_list, (void)address, (void)bytes, (void)buffer;
    return -1;
}

static const H5FD_class_t probe_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED + 57, /* the range for drivers that stay inside one program */
#endif
    .name = "slabcorr_probe",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = open_file,
    .close = close_file,
    .cmp = compare_files,
    .query = query_features,
    .get_eoa = get_end_of_address,
    .set_eoa = driver_set_end_of_address,
    .get_eof = get_end_of_file,
    .get_handle = get_handle,
    .read = read_bytes,
    .write = refuse_to_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t probe_driver_access_list(void)
{
    static hid_t driver;
    return driver_access_list(&driver, &probe_class, NULL);
}

int probe_driver_descriptor(hid_t object)
{
    hid_t file = H5Iget_file_id(object);
    void *handle = NULL;
    int descriptor = H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ? -1 : *(int *)handle;
    hdf5_close(file);
    return descriptor;
}

bool probe_driver_lacked_descriptors(void)
{
    return lacked_descriptors;
}

void probe_chunk(hid_t dataset, const hsize_t *corner, struct chunk_place *place)
{
    probed.address = probed.bytes = 0;
    uint32_t filter_mask = 0;
#if H5_VERSION_GE(2, 0, 0)
    size_t room = SIZE_MAX;
    herr_t status = H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &filter_mask, &probed, &room);
#else
    herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, corner, &filter_mask, &probed);
#endif
    place->address = probed.address;
    place->bytes = status < 0 ? 0 : probed.bytes;
    place->filter_mask = filter_mask;
}
