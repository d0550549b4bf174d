#include "base/arena.h"

#include "base/size.h"

static void add_entry(struct arena *arena, struct arena_entry entry, size_t copies, size_t bytes)
{
    *entry.block = (struct block){.stride = size_round_up(bytes, ARENA_ALIGNMENT)};
    if (arena->entry_count == ARENA_MAX_BLOCKS) {
        arena->bytes = SIZE_MAX;
        return;
    }
    entry.offset = arena->bytes;
    arena->entries[arena->entry_count++] = entry;
    arena->bytes = size_add(arena->bytes, size_multiply(copies, entry.block->stride));
}

void arena_reserve(struct arena *arena, struct block *block, size_t copies, size_t bytes)
{
    add_entry(arena, (struct arena_entry){.block = block}, copies, bytes);
}

void arena_reserve_constant(struct arena *arena, struct block *block, const void *content,
                            size_t bytes)
{
    if (!content || arena->on_host) {
        *block = (struct block){.base = (char *)content};
        return;
    }
    struct arena_entry entry = {.block = block, .content = content, .content_bytes = bytes};
    add_entry(arena, entry, 1, bytes);
}

void arena_carve(const struct arena *arena, char *memory)
{
    for (size_t i = 0; i < arena->entry_count; i++)
        arena->entries[i].block->base = memory + arena->entries[i].offset;
}
