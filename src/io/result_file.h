/* A result on its way to disk. HDF5 lays the file out once, as OUTPUT.partial, with every dataset
 * contiguous and allocated; from then on any thread writes its values straight into place. A rename
 * ends the run, so a file under its final name is always complete. */
#ifndef SLABCORR_IO_RESULT_FILE_H
#define SLABCORR_IO_RESULT_FILE_H

#include "base/limits.h"
#include "base/list.h"
#include "base/output.h"

enum { RESULT_FORMAT_VERSION = 1 };

struct result_description {
    const char *analysis;
    const char *command, *config, *devices;
    size_t batch;
    int leading_count; /* the axes that index items */
    size_t leading[LIMIT_DATASET_AXES];
    size_t output_count;
    struct output outputs[MAX_OUTPUTS + 1]; /* the analysis's, then frame_index */
};

struct result_file {
    const struct result_description *description;
    char *path, *partial_path;
    bool overwrite;
    int descriptor;
    bool is_open, is_owner;
    uint64_t offsets[MAX_OUTPUTS + 1];
};

/* Touches no file. Close the result after an error too. */
struct error *result_name(struct result_file *result, const char *path, bool overwrite,
                          const struct result_description *description);

/* Refuses an output that is one of `inputs`, that exists and is not to be overwritten, or that
 * cannot be written. */
struct error *result_check_target(const struct result_file *result, const struct name_list *inputs);

/* Refuses a result that is larger than the free space or the limit on files. */
struct error *result_check_room(const struct result_file *result);

struct error *result_create(struct result_file *result);

/* For writing to a file that another process created, once `offsets` are set. */
struct error *result_join(struct result_file *result);

/* Puts this process's writes on the disk. */
struct error *result_sync(const struct result_file *result);

/* Drops what this machine has cached, so that it reads what other machines wrote. */
void result_refresh(const struct result_file *result);

/* Values of `count` items; a `once` output has the single item 0. */
struct error *result_write(const struct result_file *result, size_t output, size_t first,
                           size_t count, const void *values);
struct error *result_read(const struct result_file *result, size_t output, size_t first,
                          size_t count, void *values);

struct error *result_commit(struct result_file *result);

/* Removes the partial file, unless it was committed. */
void result_close(struct result_file *result);

#endif
