/* The file that a picture goes into. */
#ifndef SLABCORR_PLOT_PICTURE_FILE_H
#define SLABCORR_PLOT_PICTURE_FILE_H

#include "base/list.h"
#include "plot/canvas.h"

struct error *figure_format_of(const char *path, enum figure_format *format);

/* Refuses a place that cannot be written, or where the picture would replace one of `sources`. */
struct error *picture_check_place(const char *path, const struct name_list *sources,
                                  bool may_replace);

/* A file under that name is complete at every moment. */
struct error *picture_save(const char *path, struct canvas *canvas);

#endif
