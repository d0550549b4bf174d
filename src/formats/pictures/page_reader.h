/* Reads the pages of a list, in any order and on any number of threads. */
#ifndef SLABCORR_FORMATS_PICTURES_PAGE_READER_H
#define SLABCORR_FORMATS_PICTURES_PAGE_READER_H

#include <pthread.h>

#include "formats/pictures/page_list.h"

struct page_reader {
    const struct page_list *list;
    pthread_mutex_t lock;
    struct open_picture *idle; /* at most one for each thread */
};

void page_reader_start(struct page_reader *reader, const struct page_list *list);
void page_reader_release(struct page_reader *reader);

/* Into frame_form_bytes of memory, in this machine's byte order. */
struct error *page_reader_read(struct page_reader *reader, size_t index, void *pixels);

#endif
