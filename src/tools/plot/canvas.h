/* A page to draw on, with y downwards. A failure while drawing shows in canvas_write. */
#ifndef SLABCORR_TOOLS_PLOT_CANVAS_H
#define SLABCORR_TOOLS_PLOT_CANVAS_H

#include "tools/plot/lettering.h"

enum figure_format { FORMAT_PNG, FORMAT_SVG };

struct rectangle {
    double x, y, width, height;
};

/* The colour of a part of a raster, whose own sides run from 0 to 1. */
typedef uint32_t shader(const void *context, struct rectangle part);

struct canvas;

/* Refuses in a build without Cairo. Close the canvas after an error too. */
struct error *canvas_open(struct canvas **canvas, enum figure_format format, double width,
                          double height);
struct error *canvas_write(struct canvas *canvas, FILE *stream);
void canvas_close(struct canvas *canvas);

/* Keeps shapes within `box`, until it is NULL. */
void canvas_clip(struct canvas *canvas, const struct rectangle *box);

void canvas_line(struct canvas *canvas, const struct spot *spots, size_t count, uint32_t colour,
                 double width);
void canvas_polygon(struct canvas *canvas, const struct spot *spots, size_t count, uint32_t colour);
void canvas_ring(struct canvas *canvas, struct spot centre, double radius, uint32_t colour,
                 double width);
void canvas_raster(struct canvas *canvas, struct rectangle box, shader *shade, const void *context);

/* The text may hold any bytes. In an SVG it lies over all shapes. */
void canvas_text(struct canvas *canvas, struct spot at, struct lettering style, const char *text);
double canvas_text_width(struct canvas *canvas, struct lettering style, const char *text);

#endif
