#include "formats/hdf5/inplace/patch.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"

/* A record is the magic word, the fingerprint, each span's offset, length, old bytes and new bytes,
 * and the checksum of all that. Words are little-endian. */
enum { WORD = 8, HEAD_BYTES = 2 * WORD, SPAN_HEAD_BYTES = 2 * WORD };
static const char magic[WORD + 1] = "SLABUND1";

enum { SAMPLE_BYTES = 16384 };

static uint64_t span_end(const struct patch_span *span)
{
    return span->offset + span->bytes;
}

static const uint8_t *span_side(const struct patch_span *span, enum patch_side side)
{
    return side == PATCH_BEFORE ? span->before : span->after;
}

static size_t first_ending_after(const struct patch *patch, uint64_t offset)
{
    size_t low = 0, high = patch->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (span_end(&patch->spans[middle]) > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Both sides start as zeros. Returns NULL with errno set. */
static struct patch_span *insert_span(struct patch *patch, size_t index, size_t bytes,
                                      uint64_t offset)
{
    size_t total = size_add(patch->bytes, size_add(bytes, SPAN_HEAD_BYTES));
    if (total > PATCH_MAX_BYTES) {
        errno = ENOBUFS;
        return NULL;
    }
    struct error *error = list_grow(&patch->spans, patch->count, sizeof *patch->spans);
    uint8_t *sides = error ? NULL : calloc(2, bytes);
    error_free(error);
    if (!sides) {
        errno = ENOMEM;
        return NULL;
    }
    struct patch_span *span = &patch->spans[index];
    memmove(span + 1, span, (patch->count++ - index) * sizeof *span);
    *span = (struct patch_span){offset, bytes, sides, sides + bytes};
    patch->bytes = total;
    return span;
}

bool patch_hold(struct patch *patch, int descriptor, const void *data, size_t bytes,
                uint64_t offset)
{
    uint64_t end = offset + bytes;
    for (uint64_t at = offset; at < end;) {
        size_t index = first_ending_after(patch, at);
        uint64_t next = index < patch->count ? size_min(patch->spans[index].offset, end) : end;
        if (at < next) {
            struct patch_span *gap = insert_span(patch, index, next - at, at);
            if (!gap || file_read_at(descriptor, gap->before, gap->bytes, at) < 0)
                return false;
        }
        struct patch_span *span = &patch->spans[index];
        size_t count = size_min(span_end(span), end) - at;
        memcpy(span->after + (at - span->offset), (const uint8_t *)data + (at - offset), count);
        at += count;
    }
    return true;
}

bool patch_overlaps(const struct patch *patch, size_t bytes, uint64_t offset)
{
    size_t index = first_ending_after(patch, offset);
    return index < patch->count && patch->spans[index].offset < offset + bytes;
}

void patch_overlay(const struct patch *patch, enum patch_side side, void *data, size_t bytes,
                   uint64_t offset)
{
    for (size_t i = first_ending_after(patch, offset);
         i < patch->count && patch->spans[i].offset < offset + bytes; i++) {
        const struct patch_span *span = &patch->spans[i];
        uint64_t from = size_max(span->offset, offset);
        memcpy((uint8_t *)data + (from - offset), span_side(span, side) + (from - span->offset),
               size_min(span_end(span), offset + bytes) - from);
    }
}

/* The size and both ends, as they are without the patch. Unlike an inode number, these are the same
 * on every machine, and in a copy that is made before a repair. */
static struct error *read_fingerprint(const struct patch *patch, int descriptor,
                                      uint64_t *fingerprint)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return error_from_errno("cannot examine it");
    *fingerprint = HASH_START ^ (uint64_t)status.st_size;
    size_t bytes = size_min(SAMPLE_BYTES, (size_t)status.st_size);
    const uint64_t offsets[] = {0, (uint64_t)status.st_size - bytes};
    for (size_t i = 0; i < ARRAY_LENGTH(offsets); i++) {
        uint8_t sample[SAMPLE_BYTES] = {0};
        if (file_read_at(descriptor, sample, bytes, offsets[i]) < 0)
            return error_from_errno("cannot read it");
        patch_overlay(patch, PATCH_BEFORE, sample, bytes, offsets[i]);
        *fingerprint = hash_bytes(*fingerprint, sample, bytes);
    }
    return NULL;
}

struct error *patch_take_fingerprint(struct patch *patch, int descriptor)
{
    return read_fingerprint(patch, descriptor, &patch->fingerprint);
}

struct evidence {
    bool of_before, of_after, of_neither;
};

/* Byte by byte, because a power cut can leave part of a write. */
static struct error *examine_span(const struct patch_span *span, int descriptor,
                                  struct evidence *evidence)
{
    uint8_t *found = malloc(span->bytes);
    if (!found)
        return error_out_of_memory();
    ptrdiff_t count = file_read_at(descriptor, found, span->bytes, span->offset);
    struct error *error = count < 0 ? error_from_errno("cannot read it") : NULL;
    evidence->of_neither |= count != (ptrdiff_t)span->bytes;
    for (ptrdiff_t i = 0; i < count; i++) {
        bool is_before = found[i] == span->before[i], is_after = found[i] == span->after[i];
        evidence->of_before |= is_before && !is_after;
        evidence->of_after |= is_after && !is_before;
        evidence->of_neither |= !is_before && !is_after;
    }
    free(found);
    return error;
}

struct error *patch_examine(const struct patch *patch, int descriptor, enum patch_state *state)
{
    struct evidence evidence = {0};
    uint64_t fingerprint = 0;
    struct error *error = read_fingerprint(patch, descriptor, &fingerprint);
    for (size_t i = 0; !error && i < patch->count; i++)
        error = examine_span(&patch->spans[i], descriptor, &evidence);
    /* With none of the patch in it, a file needs no repair, whichever it is. */
    if (!evidence.of_neither && !evidence.of_after)
        *state = PATCH_UNAPPLIED;
    else if (!evidence.of_neither && !evidence.of_before)
        *state = PATCH_APPLIED;
    else if (!evidence.of_neither && fingerprint == patch->fingerprint)
        *state = PATCH_TORN;
    else
        *state = PATCH_FOREIGN;
    return error;
}

/* HDF5's superblock comes first in a file, and must cover the new end whenever something leads
 * there. So it is the first to change and the last to change back. */
bool patch_write(const struct patch *patch, enum patch_side side, int descriptor)
{
    for (size_t i = 0; i < patch->count; i++) {
        const struct patch_span *span =
            &patch->spans[side == PATCH_AFTER ? i : patch->count - 1 - i];
        if (memcmp(span->before, span->after, span->bytes) != 0 &&
            !file_write_at(descriptor, span_side(span, side), span->bytes, span->offset))
            return false;
    }
    return fsync(descriptor) == 0;
}

static uint8_t *put_word(uint8_t *at, uint64_t word)
{
    word = htole64(word);
    return mempcpy(at, &word, WORD);
}

static uint64_t get_word(const uint8_t *at)
{
    uint64_t word = 0;
    memcpy(&word, at, WORD);
    return le64toh(word);
}

uint8_t *patch_encode(const struct patch *patch, size_t *bytes)
{
    *bytes = HEAD_BYTES + WORD;
    for (size_t i = 0; i < patch->count; i++)
        *bytes += SPAN_HEAD_BYTES + 2 * patch->spans[i].bytes;
    uint8_t *record = malloc(*bytes);
    if (!record)
        return NULL;
    uint8_t *at = put_word(mempcpy(record, magic, WORD), patch->fingerprint);
    for (size_t i = 0; i < patch->count; i++) {
        const struct patch_span *span = &patch->spans[i];
        at = put_word(put_word(at, span->offset), span->bytes);
        at = mempcpy(mempcpy(at, span->before, span->bytes), span->after, span->bytes);
    }
    put_word(at, hash_bytes(HASH_START, record, *bytes - WORD));
    return record;
}

static struct error *refuse_record(void)
{
    return error_refused("the record is damaged, or from a later version of slabcorr");
}

struct error *patch_decode(struct patch *patch, const uint8_t *record, size_t bytes)
{
    *patch = (struct patch){0};
    if (bytes < HEAD_BYTES + WORD || memcmp(record, magic, WORD) != 0 ||
        get_word(record + bytes - WORD) != hash_bytes(HASH_START, record, bytes - WORD))
        return refuse_record();
    patch->fingerprint = get_word(record + WORD);
    uint64_t last_end = 0;
    for (size_t at = HEAD_BYTES, end = bytes - WORD; at < end;) {
        if (end - at < SPAN_HEAD_BYTES)
            return refuse_record();
        uint64_t offset = get_word(record + at), length = get_word(record + at + WORD);
        at += SPAN_HEAD_BYTES;
        if (length == 0 || length > (end - at) / 2 || offset < last_end ||
            size_add(offset, length) > INT64_MAX)
            return refuse_record();
        struct patch_span *span = insert_span(patch, patch->count, length, offset);
        if (!span)
            return errno == ENOMEM ? error_out_of_memory() : refuse_record();
        memcpy(span->before, record + at, length);
        memcpy(span->after, record + at + length, length);
        at += 2 * length;
        last_end = span_end(span);
    }
    return NULL;
}

void patch_release(struct patch *patch)
{
    for (size_t i = 0; i < patch->count; i++)
        free(patch->spans[i].before);
    free(patch->spans);
    *patch = (struct patch){0};
}
