/* Stores a stack in the many ways that users' software does. */
#ifndef SLABCORR_TESTS_INPUT_FORMS_H
#define SLABCORR_TESTS_INPUT_FORMS_H

#include "support/datasets.h"

/* Zeroed, it is contiguous uint16 in the oldest format. */
struct form {
    hid_t type;
    const char *chunks;  /* as in "1x8x8" */
    const char *filters; /* names from encoders.h, with spaces between */
    bool skips_filters;  /* for some chunks, if the filter is not one of HDF5's own */
    bool raw_edges, compact, early_allocation;
    unsigned unlimited; /* a bit for each axis */
    size_t unwritten;   /* indices at the end of the first axis */
    double fill;
    bool latest; /* these two are for a file that does not exist yet */
    size_t user_block;
};

/* 12 frames of 21x19, with values that every type holds. */
struct test_dataset sample_stack(void);
enum { SAMPLE_FRAMES = 12, SAMPLE_HEIGHT = 21, SAMPLE_WIDTH = 19 };
enum { SAMPLE_PIXELS = SAMPLE_HEIGHT * SAMPLE_WIDTH };

/* Copies along the first axis; an image has lost that axis. */
struct test_dataset frames_of(struct test_dataset stack, size_t first, size_t step, size_t count);
struct test_dataset image_of(struct test_dataset stack, size_t index);
struct test_dataset reshaped(struct test_dataset dataset, const char *extents);

/* All of these create the file and the groups on the way if need be. */
void form_store(const char *file, const char *path, struct test_dataset dataset, struct form form);
void store_plain(const char *file, const char *path, struct test_dataset dataset);
void store_unwritten(const char *file, const char *path, const char *extents, hid_t type,
                     hid_t creation);

/* A soft link if `target_file` is NULL. */
void store_link(const char *file, const char *path, const char *target_file, const char *target);
void store_attribute(const char *file, const char *path, const char *name, const char *text,
                     bool fixed_length);

void store_number_attribute(const char *file, const char *path, const char *name, int number);
void store_number(const char *file, const char *path, double number);

/* Ends on NULL. */
void store_texts(const char *file, const char *path, const char *const *texts);

/* NAME_master.h5, with five frames in each of its data files. */
void store_detector_run(const char *name, struct test_dataset stack, hid_t type);

#endif
