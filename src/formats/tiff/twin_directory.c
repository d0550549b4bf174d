#include "formats/tiff/twin_directory.h"

#include <string.h>

#include "base/byte_order.h"
#include "base/file.h"
#include "base/size.h"

enum { TAG_STRIP_OFFSETS = 273, TAG_STRIP_BYTES = 279 };
enum { TYPE_SHORT = 3, TYPE_LONG = 4, TYPE_LONG8 = 16 };
enum { AT_TYPE = 2, AT_COUNT = 4, STRIPS_AT_ONCE = 512 };

/* The width of an address, and of an entry's count and value. */
static size_t word_bytes(const struct twin_directory *twin)
{
    return twin->is_big_tiff ? 8 : 4;
}

static size_t head_bytes(const struct twin_directory *twin)
{
    return twin->is_big_tiff ? 8 : 2;
}

static size_t entry_bytes(const struct twin_directory *twin)
{
    return AT_COUNT + 2 * word_bytes(twin);
}

static uint64_t load(const struct twin_directory *twin, const uint8_t *bytes, size_t count)
{
    return bytes_load(bytes, count, twin->is_big_endian);
}

void twin_directory_learn(struct twin_directory *twin, uint64_t offset)
{
    ptrdiff_t count = file_read_at(twin->descriptor, twin->model, sizeof twin->model, offset);
    size_t tags = load(twin, twin->model, head_bytes(twin));
    size_t size =
        head_bytes(twin) + size_min(tags, TWIN_MAX_TAGS) * entry_bytes(twin) + word_bytes(twin);
    twin->size = tags <= TWIN_MAX_TAGS && count >= (ptrdiff_t)size ? size : 0;
    if (twin->size)
        twin->next = load(twin, twin->model + size - word_bytes(twin), word_bytes(twin));
}

/* The kind of page, its size, and the bits, order, meaning and layout of its samples. Where a
 * value is too long for its entry, the same address means the same value. */
static bool shapes_pixels(uint64_t tag)
{
    static const uint16_t tags[] = {254, 255, 256, 257, 258, 259,   262,   266,  277,
                                    278, 284, 320, 338, 339, 32995, 32996, 32997};
    for (size_t i = 0; i < ARRAY_LENGTH(tags); i++)
        if (tags[i] == tag)
            return true;
    return false;
}

/* Gives an entry's first number, or 0 unless they all suit strips that follow each other. */
static uint64_t check_strips(const struct twin_directory *twin, const uint8_t *entry)
{
    uint64_t type = load(twin, entry + AT_TYPE, 2), first = 0;
    size_t width = type == TYPE_SHORT ? 2 : type == TYPE_LONG ? 4 : 8;
    size_t count = load(twin, entry + AT_COUNT, word_bytes(twin));
    const uint8_t *values = entry + AT_COUNT + word_bytes(twin);
    uint64_t address = load(twin, values, word_bytes(twin));
    bool has_offsets = load(twin, entry, 2) == TAG_STRIP_OFFSETS;
    if ((width == 8 && type != TYPE_LONG8) ||
        count != size_divide_up(twin->page_bytes, twin->strip_bytes))
        return 0;
    uint8_t block[STRIPS_AT_ONCE * sizeof(uint64_t)];
    for (size_t i = 0; i < count; i++) {
        if (count > word_bytes(twin) / width && i % STRIPS_AT_ONCE == 0) {
            size_t bytes = size_min(count - i, STRIPS_AT_ONCE) * width;
            values = block;
            if (file_read_at(twin->descriptor, block, bytes, address + i * width) !=
                (ptrdiff_t)bytes)
                return 0;
        }
        uint64_t value = load(twin, values + i % STRIPS_AT_ONCE * width, width);
        size_t before = i * twin->strip_bytes;
        first = i == 0 ? value : first;
        if (has_offsets ? value != first + before
                        : value < size_min(twin->strip_bytes, twin->page_bytes - before))
            return 0;
    }
    return first;
}

uint64_t twin_directory_follow(struct twin_directory *twin)
{
    uint8_t bytes[TWIN_MAX_BYTES];
    size_t size = twin->size, step = entry_bytes(twin), end = size - word_bytes(twin);
    if (!size || !twin->next ||
        file_read_at(twin->descriptor, bytes, size, twin->next) != (ptrdiff_t)size ||
        memcmp(bytes, twin->model, head_bytes(twin)) != 0)
        return 0;
    uint64_t address = 0;
    for (size_t at = head_bytes(twin); at < end; at += step) {
        const uint8_t *entry = bytes + at;
        uint64_t tag = load(twin, entry, 2);
        bool is_same = memcmp(entry, twin->model + at, step) == 0;
        if (memcmp(entry, twin->model + at, AT_TYPE) != 0 || (!is_same && shapes_pixels(tag)) ||
            (!is_same && tag == TAG_STRIP_BYTES && !check_strips(twin, entry)))
            return 0;
        if (tag == TAG_STRIP_OFFSETS)
            address = check_strips(twin, entry);
    }
    if (!address || size_add(address, twin->page_bytes) > twin->file_size)
        return 0;
    twin->next = load(twin, bytes + end, word_bytes(twin));
    return address;
}
