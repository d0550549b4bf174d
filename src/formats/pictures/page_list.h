/* The pages of several files, in the order that they have in one stack. */
#ifndef SLABCORR_FORMATS_PICTURES_PAGE_LIST_H
#define SLABCORR_FORMATS_PICTURES_PAGE_LIST_H

#include "formats/pictures/picture.h"

#define NO_IMAGE UINT32_MAX

/* There may be millions, so what pages share is kept apart, and numbered. */
struct listed_page {
    uint32_t file, page, form;
    uint32_t group; /* the first file of those that share out its image's planes */
    uint32_t image; /* NO_IMAGE if no description places it */
    size_t plane;
    struct page_place place;
};

struct listed_file {
    char *path;
    uint32_t image; /* the one that FILE:/N chose, or NO_IMAGE */
    uint32_t description;
};

struct listed_description {
    struct picture_contents contents;
    size_t file; /* the first that has it */
};

/* It starts zeroed, but for the first three members. */
struct page_list {
    struct input_log *log;
    bool keeps_order;    /* a file's pages follow those before it, whatever a description says */
    bool completes_sets; /* a file that is named alone brings the others of its set */

    bool is_one_file; /* as it was named */
    size_t file_count, page_count, form_count, description_count;
    struct listed_file *files;
    struct listed_page *pages;
    struct frame_form *forms;
    struct listed_description *descriptions;
};

/* Reads the headers of each FILE or FILE:/N. It gives at least one page. */
struct error *page_list_make(struct page_list *list, const struct name_list *names);

/* Names the first page that differs from the first of all in size or type. */
struct error *page_list_check_forms(const struct page_list *list);

static inline struct frame_form page_list_form(const struct page_list *list)
{
    return list->forms[list->pages[0].form];
}

static inline const struct picture_contents *page_list_contents(const struct page_list *list,
                                                                size_t file)
{
    return &list->descriptions[list->files[file].description].contents;
}

void page_list_release(struct page_list *list);

#endif
