/* The input is an undo record without its checksum. */
#include "formats/hdf5/inplace/patch.h"

#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "fuzz.h"

enum { WORD = 8, FILE_BYTES = 256 };

/* Whichever side is written must then be the one that is found. */
static void apply_and_undo(const struct patch *patch)
{
    int file = memfd_create("patched", MFD_CLOEXEC);
    require(file >= 0 && ftruncate(file, FILE_BYTES) == 0);
    enum patch_state state = PATCH_FOREIGN;
    error_free(patch_examine(patch, file, &state));
    if (state != PATCH_FOREIGN) {
        require(patch_write(patch, PATCH_AFTER, file));
        require_success(patch_examine(patch, file, &state));
        require(state == PATCH_APPLIED || state == PATCH_UNAPPLIED);
        require(patch_write(patch, PATCH_BEFORE, file));
        require_success(patch_examine(patch, file, &state));
        require(state == PATCH_UNAPPLIED && lseek(file, 0, SEEK_END) == FILE_BYTES);
    }
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *record = malloc(size + WORD);
    require(record);
    uint64_t checksum = htole64(hash_bytes(HASH_START, data, size));
    memcpy(mempcpy(record, data, size), &checksum, WORD);
    struct patch patch;
    if (!stopped_with(STATUS_REFUSED, patch_decode(&patch, record, size + WORD))) {
        size_t bytes = 0;
        uint8_t *again = patch_encode(&patch, &bytes);
        require(again && bytes == size + WORD && memcmp(again, record, bytes) == 0);
        free(again);
        apply_and_undo(&patch);
    }
    patch_release(&patch);
    free(record);
    return INPUT_TAKEN;
}
