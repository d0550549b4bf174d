/* The pages of a TIFF or PNG file, one after another. */
#ifndef SLABCORR_FORMATS_PICTURE_H
#define SLABCORR_FORMATS_PICTURE_H

#include "base/error.h"
#include "formats/frame_form.h"
#include "formats/hyperstack.h"

struct picture {
    const char *path;
    const struct picture_format *format;
    void *state;
    bool has_page;          /* false after the last */
    size_t page;            /* its place in the file from 0, with thumbnails counted */
    struct frame_form form; /* of that page */
    struct picture_contents contents;
};

struct picture_format {
    const char *name;
    const char *library;
    /* These are NULL in a build that lacks the library. */
    struct error *(*open)(struct picture *picture);
    struct error *(*advance)(struct picture *picture);
    struct error *(*read)(struct picture *picture, void *pixels);
    void (*close)(struct picture *picture);
};

extern const struct picture_format picture_tiff, picture_png;

/* By the file's first bytes. NULL if it is neither, or cannot be read. */
const struct picture_format *picture_format_of(const char *path);

/* For a file that should be HDF5: says how to import it, or gives NULL if it is no picture. */
struct error *picture_refuse_as_input(const char *path);

/* At its first page. `path` outlives the picture. Close it after an error too. */
struct error *picture_open(struct picture *picture, const char *path);
struct error *picture_advance(struct picture *picture);

/* Once for a page, into frame_form_bytes of memory. */
struct error *picture_read(struct picture *picture, void *pixels);
void picture_close(struct picture *picture);

/* The file, and the page unless it is the first, to go before a message. NULL passes through. */
struct error *picture_blame(const struct picture *picture, struct error *error);

#endif
