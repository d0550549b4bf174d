/* What `slabcorr devices` tells of the machine. */
#ifndef SLABCORR_ENGINE_RUN_INVENTORY_H
#define SLABCORR_ENGINE_RUN_INVENTORY_H

#include "base/limits.h"
#include "device/device.h"

enum link_test {
    TO_DEVICE_PINNED,
    FROM_DEVICE_PINNED,
    TO_DEVICE_PAGEABLE,
    FROM_DEVICE_PAGEABLE,
    LINK_TESTS
};

/* Rates are in bytes a second, and NaN where they were not measured. */
struct inventory_entry {
    struct device device; /* closed */
    char *problem;        /* why it cannot be used */
    double alone[LINK_TESTS];
    double together[LINK_TESTS]; /* while every GPU does the same */
    double from_input;           /* decoded pixels, from the file into its memory */
};

/* The CPU is the last entry. */
struct inventory {
    const char *no_gpu_reason;
    int threads;
    size_t count;
    struct inventory_entry entries[LIMIT_DEVICES + 1];
};

/* `input` may be NULL. Release the inventory after an error too. */
struct error *inventory_make(struct inventory *inventory, bool measure_links, const char *input);
void inventory_release(struct inventory *inventory);

#endif
