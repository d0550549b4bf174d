/* In a build without Cairo no canvas opens, so nothing is ever drawn. */
#include "config.h"
#include "tools/plot/canvas.h"

#ifndef HAVE_CAIRO

static struct error *refuse(void)
{
    return error_refused("this slabcorr was built without Cairo, which draws the plots; install "
                         "libcairo2-dev (Debian, Ubuntu) or cairo-devel (Fedora), then configure "
                         "and build it again");
}

struct error *canvas_open(struct canvas **canvas, enum figure_format format, double width,
                          double height)
{
    (void)format, (void)width, (void)height;
    *canvas = NULL;
    return refuse();
}

struct error *canvas_write(struct canvas *canvas, FILE *stream)
{
    (void)canvas, (void)stream;
    return refuse();
}

void canvas_close(struct canvas *canvas)
{
    (void)canvas;
}

void canvas_clip(struct canvas *canvas, const struct rectangle *box)
{
    (void)canvas, (void)box;
}

void canvas_line(struct canvas *canvas, const struct spot *spots, size_t count, uint32_t colour,
                 double width)
{
    (void)canvas, (void)spots, (void)count, (void)colour, (void)width;
}

void canvas_polygon(struct canvas *canvas, const struct spot *spots, size_t count, uint32_t colour)
{
    (void)canvas, (void)spots, (void)count, (void)colour;
}

void canvas_ring(struct canvas *canvas, struct spot centre, double radius, uint32_t colour,
                 double width)
{
    (void)canvas, (void)centre, (void)radius, (void)colour, (void)width;
}

void canvas_raster(struct canvas *canvas, struct rectangle box, shader *shade, const void *context)
{
    (void)canvas, (void)box, (void)shade, (void)context;
}

void canvas_text(struct canvas *canvas, struct spot at, struct lettering style, const char *text)
{
    (void)canvas, (void)at, (void)style, (void)text;
}

double canvas_text_width(struct canvas *canvas, struct lettering style, const char *text)
{
    (void)canvas, (void)style, (void)text;
    return 0;
}

#endif
