/* Random stacks and selections, and a check of every way to read them. */
#ifndef SLABCORR_TESTS_INPUT_EXAMPLES_H
#define SLABCORR_TESTS_INPUT_EXAMPLES_H

#include "io/stack.h"
#include "support/datasets.h"

struct example {
    char letters[LIMIT_DATASET_AXES + 1];
    const char *extents, *chunks; /* as in "1x8x8" */
    const char *storage;          /* describes it, for a failure's message */
    struct selection selection;
};

enum read_path { READ_DIRECT, READ_MAPPED, READ_STAGED, READ_PATH_COUNT };

/* How often each path read whole regions, and smaller boxes. */
struct path_counts {
    int regions[READ_PATH_COUNT], boxes[READ_PATH_COUNT];
};

bool one_in(struct random *random, int count);

void choose_axes(struct random *random, struct example *example, int longest);
void choose_selection(struct random *random, struct example *example, struct test_dataset stored);

/* All of the region, in half of the cases. */
struct box choose_box(struct random *random, const struct stack *stack);

/* Where a pixel of a box of a selected frame lies among the stored ones. */
size_t stored_index(const struct example *example, const struct test_dataset *stored,
                    struct box box, size_t frame, size_t pixel);

/* Reads a random box with a random team, batch and path, and then another on this thread alone. */
void check_reads(struct random *random, const struct example *example, struct test_dataset stored,
                 const struct stack *stack, struct path_counts *counts);

void expect_every_path(const struct path_counts *counts);

#endif
