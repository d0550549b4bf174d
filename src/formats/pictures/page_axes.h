/* The axes that a list of pages lies along. */
#ifndef SLABCORR_FORMATS_PICTURES_PAGE_AXES_H
#define SLABCORR_FORMATS_PICTURES_PAGE_AXES_H

#include "formats/pictures/page_list.h"

/* How files, or sets of them, follow each other. */
enum joining {
    JOIN_FRAMES, /* in time; slices with no times are frames */
    JOIN_TIMES,  /* in time; slices stay slices */
    JOIN_FILES,  /* along an axis of their own */
};

/* Refuses a file with several images, of which none was chosen. Drops the pages that a description
 * leaves out, with a warning. */
struct error *page_axes_require_one_image(struct page_list *list);

/* Of the whole stack, with its scale. Refuses pages that do not fill them. */
struct error *page_axes_find(const struct page_list *list, enum joining joining,
                             struct hyperstack *whole);

/* Refuses to join what has several frames each. */
struct error *page_axes_require_single_frames(const struct page_list *list);

/* For pages that become frames as they are: of images that are joined, and of axes that are lost.
 */
void page_axes_warn_of_flattening(const struct page_list *list);

#endif
