/* Writers of the formats other than HDF5, which share no code with the program's readers. */
#ifndef SLABCORR_TESTS_USER_FILES_H
#define SLABCORR_TESTS_USER_FILES_H

#include "support/command.h"
#include "support/datasets.h"

/* In row-major order. */
uint8_t *stored_values(struct test_dataset array, enum pixel_type type, bool is_big_endian);

struct test_dataset reversed_axes(struct test_dataset array);

/* One index of the first axis. */
struct test_dataset frame_of(struct test_dataset stack, size_t index);

void append_file(const char *path, const void *bytes, size_t size);
void patch_file(const char *path, size_t at, uint32_t little_endian_word);

/* `descr` is NumPy's name for the type. */
void npy_store_as(const char *path, struct test_dataset array, const char *descr,
                  enum pixel_type type, bool is_fortran, int version);
void npy_store(const char *path, struct test_dataset array);

/* With an extended header, and pixels of 2.5 angstrom. Four axes make a stack of volumes. */
void mrc_store_as(const char *path, struct test_dataset array, int mode, enum pixel_type type,
                  bool is_big_endian);
void mrc_store(const char *path, struct test_dataset array);

/* Version 2 and uint16, uncompressed, with a chunk for each index of the first axis. */
void zarr_store(const char *folder, struct test_dataset array);

/* Grey with a palette, or RGB if it has three axes. */
void bmp_store(const char *path, struct test_dataset image);

/* Of uint16, in strips of four rows. `mode` is libtiff's. Only in a build that has it. */
void tiff_store(const char *path, struct test_dataset stack, const char *mode,
                const char *description, bool is_compressed);

#endif
