/* The buffers of one device: listed first, then allocated together and carved into pointers, so
 * that a shortage shows before any work starts and nothing allocates afterwards. */
#ifndef SLABCORR_BASE_ARENA_H
#define SLABCORR_BASE_ARENA_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

enum { ARENA_MAX_BLOCKS = 128, ARENA_ALIGNMENT = 256 };

/* Equal buffers, one for each stream or thread. It must not move once it is reserved. */
struct block {
    char *base;
    size_t stride;
};

struct arena_entry {
    struct block *block;
    size_t offset;
    const void *content; /* of a constant */
    size_t content_bytes;
};

struct arena {
    bool on_host; /* constants are used where they lie */
    size_t bytes; /* SIZE_MAX if the list overflowed */
    size_t entry_count;
    struct arena_entry entries[ARENA_MAX_BLOCKS];
};

void arena_reserve(struct arena *arena, struct block *block, size_t copies, size_t bytes);

/* A read-only copy of host memory, which must outlive the arena. NULL content gives a NULL base. */
void arena_reserve_constant(struct arena *arena, struct block *block, const void *content,
                            size_t bytes);

/* Points every block into `memory`, which has arena->bytes. */
void arena_carve(const struct arena *arena, char *memory);

static inline void *block_at(const struct block *block, size_t copy)
{
    return block->base ? block->base + copy * block->stride : NULL;
}

END_C_DECLARATIONS

#endif
