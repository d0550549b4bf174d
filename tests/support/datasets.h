/* Plain HDF5 reads and writes, which share no code with the program's reader. */
#ifndef SLABCORR_TESTS_DATASETS_H
#define SLABCORR_TESTS_DATASETS_H

#include <hdf5.h>

#include "support/pixels.h"

struct test_dataset {
    int rank;
    hsize_t extents[H5S_MAX_RANK];
    size_t count;
    double *values;
};

/* From extents as in "12x61x83", with zeroed values. */
struct test_dataset dataset_make(const char *extents);
struct test_dataset dataset_random(struct random *random, const char *extents, int most);
const char *dataset_extents(struct test_dataset dataset);

/* Creates the file and the groups on the way if need be. `creation` may be H5P_DEFAULT. */
void dataset_store_as(const char *file, const char *path, struct test_dataset dataset, hid_t type,
                      hid_t creation);
void dataset_store(const char *file, const char *path, struct test_dataset dataset, hid_t type);

/* Stores /images with a chunk for each frame. Those with an x in `damage` cannot be decoded. */
void dataset_store_damaged(const char *file, struct test_dataset dataset, hid_t type,
                           const char *damage);

struct test_dataset dataset_load(const char *file, const char *path);

const char *attribute_text(const char *file, const char *path, const char *name);
double attribute_number(const char *file, const char *path, const char *name, size_t index);

/* Every dataset in the group is in both files, with the same bits. */
void expect_same_results(const char *file, const char *other_file, const char *group);

#endif
