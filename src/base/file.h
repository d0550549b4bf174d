/* Paths, and reads and writes that go on until they are whole. */
#ifndef SLABCORR_BASE_FILE_H
#define SLABCORR_BASE_FILE_H

#include <stdio.h>

#include "base/list.h"

/* Returns the bytes read, which are fewer only at the file's end, or -1 with errno set. */
ptrdiff_t file_read_at(int descriptor, void *data, size_t bytes, uint64_t offset);

/* Returns false with errno set. */
bool file_write_at(int descriptor, const void *data, size_t bytes, uint64_t offset);

/* Sets disk space aside without changing the file's size. Returns false, with errno set, only if
 * there is none; a file system that cannot do this passes. */
bool file_reserve(int descriptor, uint64_t offset, size_t bytes);

bool file_exists(const char *path);
bool is_folder(const char *path);

/* Refuses all but a regular file that can be read. */
struct error *file_open_to_read(const char *path, int *descriptor, size_t *size);

/* With a 0 after its last byte. Refuses more than `most` bytes. Free it, after an error too. */
struct error *file_read_text(const char *path, size_t most, char **text);

/* The paths of its entries that are not hidden, in no order. */
struct error *folder_list(const char *folder, struct name_list *paths);

/* Whether two paths, however they are spelled or linked, are one existing file. */
bool same_file(const char *a, const char *b);

/* As same_file, for a file that need not exist yet. */
bool same_place(const char *a, const char *b);

/* Whether a file that was opened and then locked still has that name. */
bool is_at_path(int descriptor, const char *path);

/* On the disk of the file's folder; INT64_MAX if that is not known. */
size_t free_bytes_beside(const char *path);

/* With those above it, unless it exists. Returns false with errno set. */
bool folder_make(const char *folder);

/* Puts its names on the disk, with system calls alone. Returns false, with errno set, only if the
 * disk fails or is full. */
bool folder_sync(const char *folder);

/* Returns false if this or any earlier write failed. */
bool stream_close(FILE *stream);

/* Whether it could be created or replaced. Returns false with errno set. */
bool file_is_writable(const char *path);

static inline bool means_standard_output(const char *path)
{
    return path[0] == '-' && !path[1];
}

const char *path_base_name(const char *path);

/* `suffix` starts with its dot, and may be in either case. */
bool path_has_suffix(const char *path, const char *suffix);

/* These return a string to free, or NULL if memory ran out. */
char *path_folder(const char *path);
char *path_join(const char *folder, const char *path); /* an absolute `path` stays as it is */
char *path_last_part(const char *path);                /* also of "a/" and "." */
char *path_absolute(const char *path);
char *path_renamed_here(const char *path, const char *suffix); /* a/b.c and .d give b.d */

#endif
