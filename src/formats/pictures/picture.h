/* The pages of one file. */
#ifndef SLABCORR_FORMATS_PICTURES_PICTURE_H
#define SLABCORR_FORMATS_PICTURES_PICTURE_H

#include "formats/frame_form.h"
#include "formats/hyperstack.h"
#include "formats/signature.h"
#include "io/input_log.h"

struct page_place {
    /* Where a plain page's pixels start. For any other it is the format's own, for `seek`. */
    uint64_t address;
    bool is_plain; /* the file has them as a frame does, but for their byte order */
    bool swapped;
};

struct picture {
    const char *path;
    struct input_log *log; /* if not NULL, it gains the files that are opened */
    bool wants_contents;

    const struct picture_format *format;
    void *state;
    bool has_page;          /* false after the last */
    size_t page;            /* its place in the file from 0, with thumbnails counted */
    struct frame_form form; /* of that page */
    struct page_place place;
    struct picture_contents contents;
};

struct picture_format {
    const char *library;
    /* These are NULL in a build that lacks the library. */
    struct error *(*open)(struct picture *picture);
    struct error *(*read)(struct picture *picture, void *pixels);
    void (*close)(struct picture *picture);

    /* A format of one page has neither. `seek` goes to the picture's page and place. */
    struct error *(*advance)(struct picture *picture);
    struct error *(*seek)(struct picture *picture);
};

/* The last takes the images of any other source for its pages. */
extern const struct picture_format picture_tiff, picture_png, picture_jpeg, picture_bmp,
    picture_array;

/* At its first page. The caller has set the first three members and zeroed the rest, and the path
 * outlives the picture. Close it after an error too. */
struct error *picture_open(struct picture *picture);
struct error *picture_advance(struct picture *picture);

/* To a page that an earlier visit found. It cannot advance from there. */
struct error *picture_seek(struct picture *picture, size_t page, struct page_place place);

/* Once for a page that is not plain, into frame_form_bytes of memory. */
struct error *picture_read(struct picture *picture, void *pixels);
void picture_close(struct picture *picture);

/* The file, and the page unless it is the first, to go before a message. NULL passes through. */
struct error *page_blame(const char *path, size_t page, struct error *error);

#endif
