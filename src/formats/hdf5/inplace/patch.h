/* Changes to a file's existing bytes, each kept with the bytes that it replaces. */
#ifndef SLABCORR_FORMATS_HDF5_INPLACE_PATCH_H
#define SLABCORR_FORMATS_HDF5_INPLACE_PATCH_H

#include "base/error.h"
#include "base/size.h"

/* A new link changes a few KiB, or the whole name heap of a very large group. */
#define PATCH_MAX_BYTES (64 * MEBIBYTE)
#define PATCH_MAX_RECORD_BYTES (3 * PATCH_MAX_BYTES)

struct patch_span {
    uint64_t offset;
    size_t bytes;
    uint8_t *before, *after;
};

struct patch {
    struct patch_span *spans; /* in order, and not overlapping */
    size_t count;
    size_t bytes;
    uint64_t fingerprint; /* of the file that it belongs to */
};

enum patch_side { PATCH_BEFORE, PATCH_AFTER };

enum patch_state {
    PATCH_UNAPPLIED,
    PATCH_APPLIED,
    PATCH_TORN,    /* every byte is from before or from after */
    PATCH_FOREIGN, /* another file, or one that something else has changed */
};

/* Notes a write instead of making it. Returns false with errno set. */
bool patch_hold(struct patch *patch, int descriptor, const void *data, size_t bytes,
                uint64_t offset);

bool patch_overlaps(const struct patch *patch, size_t bytes, uint64_t offset);

/* Puts one side of the patch over `data`, which was read from `offset`. */
void patch_overlay(const struct patch *patch, enum patch_side side, void *data, size_t bytes,
                   uint64_t offset);

/* Ties the patch to the file, whose size must not change from here on. */
struct error *patch_take_fingerprint(struct patch *patch, int descriptor);

struct error *patch_examine(const struct patch *patch, int descriptor, enum patch_state *state);

/* Writes one side and syncs it, with system calls alone. Returns false with errno set. */
bool patch_write(const struct patch *patch, enum patch_side side, int descriptor);

/* A checksummed record to free, or NULL if memory ran out. */
uint8_t *patch_encode(const struct patch *patch, size_t *bytes);

/* Release the patch after an error too. */
struct error *patch_decode(struct patch *patch, const uint8_t *record, size_t bytes);

void patch_release(struct patch *patch);

#endif
