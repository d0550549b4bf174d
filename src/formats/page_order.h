/* Where the pages of several picture files go in one stack. */
#ifndef SLABCORR_FORMATS_PAGE_ORDER_H
#define SLABCORR_FORMATS_PAGE_ORDER_H

#include "base/warnings.h"
#include "formats/picture.h"

/* One that is taken. */
struct listed_page {
    size_t file, page;
    size_t place; /* in the stack */

    size_t group;        /* the first file of those that share out its image's planes */
    size_t image, plane; /* SIZE_MAX if no description places it */
    struct frame_form form;
};

struct listed_file {
    char *path;
    size_t image;      /* the one that FILE:/N chose, or SIZE_MAX */
    size_t first_page; /* in the list */
    struct picture_contents contents;
};

/* It starts zeroed. The pages are in the order of their files, and then as those store them. */
struct page_order {
    size_t file_count, page_count;
    struct listed_file *files;
    struct listed_page *pages;
};

/* Reads the headers of FILE or FILE:/N. With `keeps_order`, its pages come after those of the files
 * before it, whatever a description says. */
struct error *page_order_add(struct page_order *order, const char *name, bool keeps_order,
                             struct warnings *warnings);

/* Gives the pages their places. */
struct error *page_order_settle(struct page_order *order);

/* Of images that are joined, and of axes that are flattened. */
void page_order_warn(const struct page_order *order, struct warnings *warnings);

/* The axes of the whole stack, and its scale. Refuses pages that do not fill them. */
struct error *page_order_find_axes(const struct page_order *order, struct hyperstack *whole);

void page_order_release(struct page_order *order);

#endif
