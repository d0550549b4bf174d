/* A result on its way to disk. HDF5 lays the partial file out once, with every dataset contiguous
 * and allocated; from then on any thread or rank writes its values straight into place, and a kill
 * at any moment leaves the file's structure whole. */
#ifndef SLABCORR_FORMATS_HDF5_RESULT_RESULT_FILE_H
#define SLABCORR_FORMATS_HDF5_RESULT_RESULT_FILE_H

#include "io/sink.h"

struct result_file {
    const struct result_description *description;
    char *path, *partial_path;
    char *compressed_path; /* of the copy with compressed datasets; the partial file's lock covers
                              it */
    char *new_host_path;   /* where the file for a result in place is made, if there is none */
    char *group;           /* the result's in the final file, as /results/match */
    bool is_inplace;       /* it is copied into a file that may hold other things */

    bool is_outdated;      /* the partial file of an earlier run, by a method that has changed */
    bool replaces_group;   /* in that file */
    char *stored_warnings; /* as the partial file has them; NULL if an earlier release wrote it */

    int descriptor;
    bool is_open;
    bool is_committed; /* so the journal is gone */
    bool is_worthless; /* see result_keeps_partial */
    uint64_t offsets[RESULT_MAX_OUTPUTS];
    struct journal journal;
};

/* `output` is FILE or FILE:/group. Touches no file. Close the result after an error too. */
struct error *result_name(struct result_file *result, const char *output, const char *analysis);

/* Locks the partial file of an earlier run, if there is one, and says whether it has a checkpoint.
 * What that run had compressed is removed. */
struct error *result_find_partial(struct result_file *result, bool *has_checkpoint);

/* Starts the partial file afresh. */
struct error *result_create(struct result_file *result);

struct error *result_write_checkpoint(struct result_file *result,
                                      const struct checkpoint *checkpoint);

/* For a file that another process created, once `offsets` are set. */
struct error *result_join(struct result_file *result);

/* `offset` is in bytes, from the start of the output. */
struct error *result_write(const struct result_file *result, size_t output, size_t offset,
                           size_t bytes, const void *values);
struct error *result_read(const struct result_file *result, size_t output, size_t offset,
                          size_t bytes, void *values);

/* Puts this process's writes on the disk. */
struct error *result_sync(const struct result_file *result);

/* Only starts that, and leaves any failure for result_sync to report. */
void result_start_writing_back(const struct result_file *result);

/* Puts the names in the result's folder on the disk, where the file system can. */
void result_sync_folder(const struct result_file *result);

/* Drops what this machine has cached, so that it reads what other machines wrote. */
void result_refresh(const struct result_file *result);

/* A partial file that this process made, or found without a checkpoint, goes when the result is
 * closed, unless it is kept. Any other stays, unless it is discarded. */
bool result_keeps_partial(const struct result_file *result);
void result_keep_partial(struct result_file *result);
void result_discard_partial(struct result_file *result);

void result_close(struct result_file *result);

#endif
