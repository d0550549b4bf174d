#include "formats/hdf5/inplace/overlay_driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/hdf5/driver.h"

/* HDF5 calls both its global heaps and a dataset's values raw data, but reads only the heaps back.
 */
#define LARGEST_LIKELY_HEAP (64 * KIBIBYTE)

struct settings {
    struct overlay *overlay;
};

struct overlay_file {
    struct driver_file common;
    struct overlay *overlay;
};

static struct overlay *overlay_of(const H5FD_t *file)
{
    return ((const struct overlay_file *)file)->overlay;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access_list, haddr_t most)
{
    (void)name, (void)flags, (void)most;
    const struct settings *settings = H5Pget_driver_info(access_list);
    struct overlay_file *file = settings ? calloc(1, sizeof *file) : NULL;
    if (!file)
        return NULL;
    file->overlay = settings->overlay;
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
    overlay_of(file)->highest_address = size_max(overlay_of(file)->highest_address, address);
    return driver_set_end_of_address(file, type, address);
}

static haddr_t get_end_of_file(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return overlay_of(file)->size;
}

static herr_t note_size(H5FD_t *file, hid_t transfer_list, hbool_t is_closing)
{
    (void)transfer_list, (void)is_closing;
    overlay_of(file)->size = ((struct driver_file *)file)->end_of_address;
    return 0;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer_list, haddr_t address,
                         size_t bytes, void *buffer)
{
    (void)type, (void)transfer_list;
    const struct overlay *overlay = overlay_of(file);
    ptrdiff_t count = file_read_at(overlay->descriptor, buffer, bytes, address);
    if (count < 0)
        return -1;
    memset((char *)buffer + count, 0, bytes - (size_t)count);
    patch_overlay(&overlay->patch, PATCH_AFTER, buffer, bytes, address);
    return 0;
}

static bool is_in_free_gap(const struct overlay *overlay, size_t bytes, uint64_t address)
{
    for (size_t i = 0; i < overlay->free_gap_count; i++) {
        const H5F_sect_info_t *gap = &overlay->free_gaps[i];
        if (address >= gap->addr && address + bytes <= gap->addr + gap->size)
            return true;
    }
    return false;
}

static bool write_or_hold(struct overlay *overlay, bool is_raw, const char *data, size_t bytes,
                          uint64_t address)
{
    size_t inside = address < overlay->used_end ? size_min(bytes, overlay->used_end - address) : 0;
    if (is_raw && is_in_free_gap(overlay, inside, address) &&
        !patch_overlaps(&overlay->patch, inside, address))
        inside = 0;
    return patch_hold(&overlay->patch, overlay->descriptor, data, inside, address) &&
           file_write_at(overlay->descriptor, data + inside, bytes - inside, address + inside);
}

/* The library cannot close a file once a write has failed. So the edit, which will be thrown away,
 * goes on in memory. */
static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer_list, haddr_t address,
                          size_t bytes, const void *buffer)
{
    (void)transfer_list;
    struct overlay *overlay = overlay_of(file);
    bool is_raw = type == H5FD_MEM_DRAW;
    if (!overlay->failure && !write_or_hold(overlay, is_raw, buffer, bytes, address))
        overlay->failure = errno;
    if (overlay->failure && (!is_raw || bytes <= LARGEST_LIKELY_HEAP))
        patch_hold(&overlay->patch, overlay->descriptor, buffer, bytes, address);
    overlay->size = size_max(overlay->size, address + bytes);
    return 0;
}

static const H5FD_class_t overlay_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED + 58, /* the range for drivers that stay inside one program */
#endif
    .name = "slabcorr_overlay",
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

hid_t overlay_driver_access_list(struct overlay *overlay)
{
    static hid_t driver;
    return driver_access_list(&driver, &overlay_class, &(struct settings){overlay});
}
