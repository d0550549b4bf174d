/* What a picture file says its pages are. All of these start zeroed. */
#ifndef SLABCORR_FORMATS_HYPERSTACK_H
#define SLABCORR_FORMATS_HYPERSTACK_H

#include "base/list.h"
#include "base/scale.h"
#include "base/text.h"

enum { MAX_PAGE_AXES = 5 };

/* Planes along several axes, the slowest first. Those of length 1 are left out. */
struct hyperstack {
    char letters[MAX_PAGE_AXES + 1]; /* t, z and c */
    size_t extents[MAX_PAGE_AXES];
    struct scale scale;
    struct short_text name;
    /* Of all the axes, with those of a page, where a page is not one image along y and x. */
    char array_letters[MAX_PAGE_AXES + 4];
};

/* Pages in a row that are planes in a row. */
struct page_run {
    size_t first_page, count;
    size_t image, first_plane;
    const char *file; /* one of the other files, or NULL for this one */
};

struct picture_contents {
    size_t image_count;
    struct hyperstack *images;

    /* Without any, the pages are the planes of the only image, if there are as many. */
    size_t run_count;
    struct page_run *runs;

    uint64_t set;                 /* the same for files that share out the planes; or else 0 */
    struct name_list other_files; /* of the set, from this one's folder; a name may repeat */
    bool is_renamed;              /* so the others may be too */

    char *metadata_file;    /* if another file has the description */
    struct short_text uuid; /* by which that knows this one */

    struct short_text problem; /* why a description could not be read, if it could not */
};

/* Adds a last, fastest axis, unless its length is 1 or there is no room. */
void hyperstack_add_axis(struct hyperstack *stack, char letter, size_t extent);

size_t hyperstack_planes(const struct hyperstack *stack);

/* As in "3 frames of 2 channels". */
struct short_text hyperstack_describe(const struct hyperstack *stack);

struct error *contents_add_image(struct picture_contents *contents, struct hyperstack image);
void contents_release(struct picture_contents *contents);

#endif
