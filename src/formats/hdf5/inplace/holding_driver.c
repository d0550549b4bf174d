#include "formats/hdf5/inplace/holding_driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/hdf5/driver.h"

/* HDF5 calls both its global heaps and a dataset's values raw data, but reads only the heaps back.
 */
#define LARGEST_LIKELY_HEAP (64 * KIBIBYTE)

struct settings {
    struct held_file *held;
};

struct holding_file {
    struct driver_file common;
    struct held_file *held;
};

static struct held_file *held_by(const H5FD_t *file)
{
    return ((const struct holding_file *)file)->held;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access_list, haddr_t most)
{
    (void)name, (void)flags, (void)most;
    const struct settings *settings = H5Pget_driver_info(access_list);
    struct holding_file *file = settings ? calloc(1, sizeof *file) : NULL;
    if (!file)
        return NULL;
    file->held = settings->held;
    return &file->common.public;
}

static herr_t close_file(H5FD_t *file)
{
    free(file);
    return 0;
}

/* Without the library's buffers and blocks, each write is one structure and no more. */
static herr_t query_features(const H5FD_t *file, unsigned long *features)
{
    (void)file;
    *features = H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
    return 0;
}

static herr_t set_end_of_address(H5FD_t *file, H5FD_mem_t type, haddr_t address)
{
    held_by(file)->highest_address = size_max(held_by(file)->highest_address, address);
    return driver_set_end_of_address(file, type, address);
}

static haddr_t get_end_of_file(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return held_by(file)->size;
}

static herr_t note_size(H5FD_t *file, hid_t transfer_list, hbool_t is_closing)
{
    (void)transfer_list, (void)is_closing;
    held_by(file)->size = ((struct driver_file *)file)->end_of_address;
    return 0;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer_list, haddr_t address,
                         size_t bytes, void *buffer)
{
    (void)type, (void)transfer_list;
    const struct held_file *held = held_by(file);
    ptrdiff_t count = file_read_at(held->descriptor, buffer, bytes, address);
    if (count < 0)
        return -1;
    memset((char *)buffer + count, 0, bytes - (size_t)count);
    patch_overlay(&held->patch, PATCH_AFTER, buffer, bytes, address);
    return 0;
}

static bool is_in_free_gap(const struct held_file *held, size_t bytes, uint64_t address)
{
    for (size_t i = 0; i < held->free_gap_count; i++) {
        const H5F_sect_info_t *gap = &held->free_gaps[i];
        if (address >= gap->addr && address + bytes <= gap->addr + gap->size)
            return true;
    }
    return false;
}

static bool write_or_hold(struct held_file *held, bool is_raw, const char *data, size_t bytes,
                          uint64_t address)
{
    size_t inside = address < held->used_end ? size_min(bytes, held->used_end - address) : 0;
    if (is_raw && is_in_free_gap(held, inside, address) &&
        !patch_overlaps(&held->patch, inside, address))
        inside = 0;
    return patch_hold(&held->patch, held->descriptor, data, inside, address) &&
           file_write_at(held->descriptor, data + inside, bytes - inside, address + inside);
}

/* The library cannot close a file once a write has failed. So the edit, which will be thrown away,
 * goes on in memory. */
static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer_list, haddr_t address,
                          size_t bytes, const void *buffer)
{
    (void)transfer_list;
    struct held_file *held = held_by(file);
    bool is_raw = type == H5FD_MEM_DRAW;
    if (!held->failure && !write_or_hold(held, is_raw, buffer, bytes, address))
        held->failure = errno;
    if (held->failure && (!is_raw || bytes <= LARGEST_LIKELY_HEAP))
        patch_hold(&held->patch, held->descriptor, buffer, bytes, address);
    held->size = size_max(held->size, address + bytes);
    return 0;
}

static const H5FD_class_t holding_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED + 58, /* the range for drivers that stay inside one program */
#endif
    .name = "slabcorr_holding",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(struct settings),
    .open = open_file,
    .close = close_file,
    .query = query_features,
    .get_eoa = driver_get_end_of_address,
    .set_eoa = set_end_of_address,
    .get_eof = get_end_of_file,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = note_size,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t holding_driver_access_list(struct held_file *held)
{
    static hid_t driver;
    return driver_access_list(&driver, &holding_class, &(struct settings){held});
}
