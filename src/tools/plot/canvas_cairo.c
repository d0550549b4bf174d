#include "config.h"
#include "tools/plot/canvas.h"

#ifdef HAVE_CAIRO

#include <cairo-svg.h>
#include <cairo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A figure of 1200 units fills a slide of 1920 pixels. */
static const double pixels_per_unit = 1.6;

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* Fontconfig keeps its settings until exit, behind offsets that a leak check cannot follow. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libfontconfig";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif

struct buffer {
    FILE *stream;
    char *bytes;
    size_t size;
};

struct canvas {
    enum figure_format format;
    cairo_surface_t *surface;
    cairo_t *pen;
    /* Cairo would turn an SVG's text into outlines, so that is kept apart and added at the end. */
    struct buffer shapes, texts;
    bool lost_text;
};

static cairo_status_t write_bytes(void *stream, const unsigned char *bytes, unsigned count)
{
    return fwrite(bytes, 1, count, stream) == count ? CAIRO_STATUS_SUCCESS
                                                    : CAIRO_STATUS_WRITE_ERROR;
}

static void take_colour(cairo_t *pen, uint32_t colour)
{
    cairo_set_source_rgb(pen, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                         (colour & 255) / 255.0);
}

static int to_pixels(double units)
{
    return (int)lround(units * pixels_per_unit);
}

struct error *canvas_open(struct canvas **canvas, enum figure_format format, double width,
                          double height)
{
    struct canvas *own = *canvas = calloc(1, sizeof *own);
    if (!own)
        return error_out_of_memory();
    own->format = format;
    own->shapes.stream = open_memstream(&own->shapes.bytes, &own->shapes.size);
    own->texts.stream = open_memstream(&own->texts.bytes, &own->texts.size);
    if (!own->shapes.stream || !own->texts.stream)
        return error_out_of_memory();
    own->surface =
        format == FORMAT_SVG
            ? cairo_svg_surface_create_for_stream(write_bytes, own->shapes.stream, width, height)
            : cairo_image_surface_create(CAIRO_FORMAT_RGB24, to_pixels(width), to_pixels(height));
    own->pen = cairo_create(own->surface);
    if (format == FORMAT_PNG)
        cairo_scale(own->pen, pixels_per_unit, pixels_per_unit);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(own->pen, options);
    cairo_font_options_destroy(options);
    cairo_set_line_cap(own->pen, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(own->pen, CAIRO_LINE_JOIN_ROUND);
    take_colour(own->pen, COLOUR_PAPER);
    cairo_paint(own->pen);
    return NULL;
}

static cairo_status_t write_svg(struct canvas *canvas, FILE *stream)
{
    static const char closing[] = "</svg>";
    cairo_surface_finish(canvas->surface);
    if (cairo_surface_status(canvas->surface))
        return cairo_surface_status(canvas->surface);
    if (fflush(canvas->shapes.stream) || fflush(canvas->texts.stream))
        return CAIRO_STATUS_NO_MEMORY;
    const char *end = strstr(canvas->shapes.bytes, closing);
    if (!end)
        return CAIRO_STATUS_WRITE_ERROR;
    fwrite(canvas->shapes.bytes, 1, (size_t)(end - canvas->shapes.bytes), stream);
    fprintf(stream, "%s%s\n", canvas->texts.bytes, closing);
    return ferror(stream) ? CAIRO_STATUS_WRITE_ERROR : CAIRO_STATUS_SUCCESS;
}

struct error *canvas_write(struct canvas *canvas, FILE *stream)
{
    cairo_status_t status = canvas->lost_text ? CAIRO_STATUS_NO_MEMORY : cairo_status(canvas->pen);
    if (!status)
        status = canvas->format == FORMAT_SVG
                     ? write_svg(canvas, stream)
                     : cairo_surface_write_to_png_stream(canvas->surface, write_bytes, stream);
    if (ferror(stream))
        return error_from_errno("cannot write it");
    return status ? error_failed("cannot draw it: %s", cairo_status_to_string(status)) : NULL;
}

static void release_buffer(struct buffer *buffer)
{
    if (buffer->stream)
        fclose(buffer->stream);
    free(buffer->bytes);
}

void canvas_close(struct canvas *canvas)
{
    if (!canvas)
        return;
    cairo_destroy(canvas->pen);
    cairo_surface_destroy(canvas->surface);
    release_buffer(&canvas->shapes);
    release_buffer(&canvas->texts);
    free(canvas);
}

void canvas_clip(struct canvas *canvas, const struct rectangle *box)
{
    cairo_reset_clip(canvas->pen);
    if (!box)
        return;
    cairo_rectangle(canvas->pen, box->x, box->y, box->width, box->height);
    cairo_clip(canvas->pen);
}

static void trace(cairo_t *pen, const struct spot *spots, size_t count, uint32_t colour)
{
    take_colour(pen, colour);
    for (size_t i = 0; i < count; i++)
        cairo_line_to(pen, spots[i].x, spots[i].y);
}

void canvas_line(struct canvas *canvas, const struct spot *spots, size_t count, uint32_t colour,
                 double width)
{
    trace(canvas->pen, spots, count, colour);
    cairo_set_line_width(canvas->pen, width);
    cairo_stroke(canvas->pen);
}

void canvas_polygon(struct canvas *canvas, const struct spot *spots, size_t count, uint32_t colour)
{
    trace(canvas->pen, spots, count, colour);
    cairo_fill(canvas->pen);
}

void canvas_ring(struct canvas *canvas, struct spot centre, double radius, uint32_t colour,
                 double width)
{
    take_colour(canvas->pen, colour);
    cairo_arc(canvas->pen, centre.x, centre.y, radius, 0, 2 * M_PI);
    cairo_set_line_width(canvas->pen, width);
    cairo_stroke(canvas->pen);
}

/* Shaded at the page's resolution, since a viewer would blur a small image that it enlarges. */
void canvas_raster(struct canvas *canvas, struct rectangle box, shader *shade, const void *context)
{
    int left = to_pixels(box.x), width = to_pixels(box.x + box.width) - left;
    int top = to_pixels(box.y), height = to_pixels(box.y + box.height) - top;
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    unsigned char *row = cairo_image_surface_get_data(image);
    for (int y = 0; row && y < height; y++, row += cairo_image_surface_get_stride(image))
        for (int x = 0; x < width; x++) {
            uint32_t colour =
                shade(context, (struct rectangle){(double)x / width, (double)y / height,
                                                  1.0 / width, 1.0 / height});
            memcpy(row + (size_t)x * sizeof colour, &colour, sizeof colour);
        }
    cairo_surface_mark_dirty(image);
    cairo_save(canvas->pen);
    cairo_scale(canvas->pen, 1 / pixels_per_unit, 1 / pixels_per_unit);
    cairo_set_source_surface(canvas->pen, image, left, top);
    cairo_paint(canvas->pen);
    cairo_restore(canvas->pen);
    cairo_surface_destroy(image);
}

static double measure(cairo_t *pen, struct lettering style, const char *clean)
{
    cairo_select_font_face(pen, LETTERING_FONT, CAIRO_FONT_SLANT_NORMAL,
                           style.is_bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(pen, style.size);
    cairo_text_extents_t extents;
    cairo_text_extents(pen, clean, &extents);
    return extents.x_advance;
}

double canvas_text_width(struct canvas *canvas, struct lettering style, const char *text)
{
    char *clean = lettering_clean(text);
    double width = measure(canvas->pen, style, clean);
    free(clean);
    return width;
}

void canvas_text(struct canvas *canvas, struct spot at, struct lettering style, const char *text)
{
    char *clean = lettering_clean(text);
    if (!clean) {
        canvas->lost_text = true;
    } else if (canvas->format == FORMAT_SVG) {
        lettering_write_svg(canvas->texts.stream, at, style, clean);
    } else {
        cairo_t *pen = canvas->pen;
        cairo_save(pen);
        cairo_translate(pen, at.x, at.y);
        cairo_rotate(pen, style.runs_upwards ? -M_PI / 2 : 0);
        cairo_move_to(pen, -0.5 * style.anchor * measure(pen, style, clean), 0);
        take_colour(pen, style.colour);
        cairo_show_text(pen, clean);
        cairo_new_path(pen);
        cairo_restore(pen);
    }
    free(clean);
}

#endif
