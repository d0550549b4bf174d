#include "formats/tiff/tiff_writer.h"

#include <string.h>

#include "base/byte_order.h"
#include "base/text.h"
#include "base/units.h"

enum { TYPE_TEXT = 2, TYPE_SHORT = 3, TYPE_LONG = 4, TYPE_FRACTION = 5, TYPE_LONG8 = 16 };
enum { FORMAT_UNSIGNED = 1, FORMAT_SIGNED, FORMAT_FLOAT };
enum { START_BYTES = 16, FRACTION_BYTES = 8, DESCRIPTION_BYTES = 1024, TAG_COUNT = 14 };

/* After the pixels come the description, the two resolutions, and the directories. */
struct layout {
    FILE *stream;
    size_t word; /* the bytes of an address */
    size_t pages, page_bytes;
    size_t pixels_end, description, resolutions, directories;
};

/* Only the first has the description. */
static size_t directory_bytes(size_t word, bool is_first)
{
    return (word == 8 ? 8 : 2) + (TAG_COUNT - !is_first) * (4 + 2 * word) + word;
}

static struct layout lay_out(FILE *stream, const struct tiff_stack *stack)
{
    struct layout layout = {stream, 4, stack->frames * stack->planes,
                            stack->height * stack->width * pixel_size(stack->type)};
    layout.pixels_end = START_BYTES + layout.pages * layout.page_bytes;
    layout.description = size_round_up(layout.pixels_end, 2);
    layout.resolutions = layout.description + DESCRIPTION_BYTES;
    layout.directories = layout.resolutions + 2 * FRACTION_BYTES;
    if (layout.directories + layout.pages * directory_bytes(4, true) > UINT32_MAX)
        layout.word = 8;
    return layout;
}

static void put(const struct layout *layout, size_t bytes, uint64_t value)
{
    uint8_t stored[sizeof value];
    bytes_store(stored, bytes, HOST_IS_BIG_ENDIAN, value);
    fwrite(stored, 1, bytes, layout->stream);
}

void tiff_write_start(FILE *stream, const struct tiff_stack *stack)
{
    struct layout layout = lay_out(stream, stack);
    fputs(HOST_IS_BIG_ENDIAN ? "MM" : "II", stream);
    put(&layout, 2, layout.word == 8 ? 43 : 42);
    if (layout.word == 8) {
        put(&layout, 2, layout.word);
        put(&layout, 2, 0);
    }
    put(&layout, layout.word, layout.directories);
    put(&layout, START_BYTES - 2 * layout.word, 0);
}

static int sample_format(enum pixel_type type)
{
    char kind = *pixel_type_name(type);
    return kind == 'u' ? FORMAT_UNSIGNED : kind == 'i' ? FORMAT_SIGNED : FORMAT_FLOAT;
}

static struct short_text optional(const char *before, double value, const char *after)
{
    return value > 0 ? format_short("%s%.12g%s", before, value, after) : (struct short_text){""};
}

static void describe_for_imagej(const struct tiff_stack *stack, char *text)
{
    const struct scale *scale = &stack->scale;
    bool has_unit = scale->pixel_size[AXIS_X] > 0;
    snprintf(text, DESCRIPTION_BYTES, "ImageJ=1.11a\nimages=%zu\n%s%shyperstack=true\n%s%s%s%s%s",
             stack->frames * stack->planes,
             optional("slices=", stack->planes > 1 ? (double)stack->planes : 0, "\n").text,
             optional("frames=", stack->frames > 1 ? (double)stack->frames : 0, "\n").text,
             has_unit ? "unit=" : "", has_unit ? scale->length_unit : "", has_unit ? "\n" : "",
             optional("spacing=", stack->planes > 1 ? scale->pixel_size[AXIS_Z] : 0, "\n").text,
             optional("finterval=", stack->frames > 1 ? scale_seconds(scale) : 0, "\n").text);
}

/* In its default units. */
static void describe_as_ome(const struct tiff_stack *stack, char *text)
{
    const struct scale *scale = &stack->scale;
    snprintf(text, DESCRIPTION_BYTES,
             "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME "
             "xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\"><Image ID=\"Image:0\">"
             "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XYZCT\" Type=\"%s\" SizeX=\"%zu\" "
             "SizeY=\"%zu\" SizeZ=\"%zu\" SizeC=\"1\" SizeT=\"%zu\"%.48s%.48s%.48s%.48s><Channel "
             "ID=\"Channel:0:0\" SamplesPerPixel=\"1\"/><TiffData IFD=\"0\" PlaneCount=\"%zu\"/>"
             "</Pixels></Image></OME>",
             stack->type == PIXEL_F32   ? "float"
             : stack->type == PIXEL_F64 ? "double"
                                        : pixel_type_name(stack->type),
             stack->width, stack->height, stack->planes, stack->frames,
             optional(" PhysicalSizeX=\"", scale_length_in(scale, AXIS_X, "um"), "\"").text,
             optional(" PhysicalSizeY=\"", scale_length_in(scale, AXIS_Y, "um"), "\"").text,
             optional(" PhysicalSizeZ=\"", scale_length_in(scale, AXIS_Z, "um"), "\"").text,
             optional(" TimeIncrement=\"", scale_seconds(scale), "\"").text,
             stack->frames * stack->planes);
}

/* ImageJ has three types and no BigTIFF, and OME has no integers of 64 bits. */
static void describe(const struct layout *layout, const struct tiff_stack *stack, char *text)
{
    enum pixel_type type = stack->type;
    if (!stack->is_ome && layout->word == 4 &&
        (type == PIXEL_U8 || type == PIXEL_U16 || type == PIXEL_F32))
        describe_for_imagej(stack, text);
    else if (type != PIXEL_U64 && type != PIXEL_I64)
        describe_as_ome(stack, text);
    else
        snprintf(text, DESCRIPTION_BYTES, "{\"shape\": [%s%s%zu, %zu], \"axes\": \"%s%sYX\"}",
                 optional("", stack->frames > 1 ? (double)stack->frames : 0, ", ").text,
                 optional("", stack->planes > 1 ? (double)stack->planes : 0, ", ").text,
                 stack->height, stack->width, stack->frames > 1 ? "T" : "",
                 stack->planes > 1 ? "Z" : "");
}

/* Pixels in a unit, with terms that a signed integer holds too. */
static void put_resolution(const struct layout *layout, double side)
{
    side = side > 0 ? fmin(fmax(side, 1.0 / INT32_MAX), INT32_MAX) : 1;
    double pixels = side == 1 ? 1 : floor(INT32_MAX / fmax(side, 1));
    put(layout, 4, (uint64_t)pixels);
    put(layout, 4, (uint64_t)rint(pixels * side));
}

static void put_tag(const struct layout *layout, int tag, int type, size_t count, uint64_t value)
{
    size_t bytes = type == TYPE_SHORT ? 2 : type == TYPE_LONG ? 4 : layout->word;
    put(layout, 2, (uint64_t)tag);
    put(layout, 2, (uint64_t)type);
    put(layout, layout->word, count);
    put(layout, bytes, value);
    put(layout, layout->word - bytes, 0);
}

/* A BigTIFF has room for a fraction in the entry itself. */
static void put_resolution_tag(const struct layout *layout, int tag, double side, size_t address)
{
    put(layout, 2, (uint64_t)tag);
    put(layout, 2, TYPE_FRACTION);
    put(layout, layout->word, 1);
    if (layout->word == FRACTION_BYTES)
        put_resolution(layout, side);
    else
        put(layout, layout->word, address);
}

void tiff_write_end(FILE *stream, const struct tiff_stack *stack)
{
    struct layout own = lay_out(stream, stack), *layout = &own;
    const double *sides = stack->scale.pixel_size;
    char text[DESCRIPTION_BYTES] = "";
    describe(layout, stack, text);
    put(layout, own.description - own.pixels_end, 0);
    fwrite(text, 1, sizeof text, stream);
    put_resolution(layout, sides[AXIS_X]);
    put_resolution(layout, sides[AXIS_Y]);
    int address_type = own.word == 8 ? TYPE_LONG8 : TYPE_LONG;
    for (size_t page = 0, next = own.directories; page < own.pages; page++) {
        put(layout, own.word == 8 ? 8 : 2, TAG_COUNT - (page > 0));
        put_tag(layout, 256, TYPE_LONG, 1, stack->width);
        put_tag(layout, 257, TYPE_LONG, 1, stack->height);
        put_tag(layout, 258, TYPE_SHORT, 1, 8 * pixel_size(stack->type));
        put_tag(layout, 259, TYPE_SHORT, 1, 1); /* not compressed */
        put_tag(layout, 262, TYPE_SHORT, 1, 1); /* 0 is black */
        if (page == 0)
            put_tag(layout, 270, TYPE_TEXT, strlen(text) + 1, own.description);
        put_tag(layout, 273, address_type, 1, START_BYTES + page * own.page_bytes);
        put_tag(layout, 277, TYPE_SHORT, 1, 1);            /* samples in a pixel */
        put_tag(layout, 278, TYPE_LONG, 1, stack->height); /* rows in a strip */
        put_tag(layout, 279, address_type, 1, own.page_bytes);
        put_resolution_tag(layout, 282, sides[AXIS_X], own.resolutions);
        put_resolution_tag(layout, 283, sides[AXIS_Y], own.resolutions + FRACTION_BYTES);
        put_tag(layout, 296, TYPE_SHORT, 1, 1); /* the unit is the description's */
        put_tag(layout, 339, TYPE_SHORT, 1, (uint64_t)sample_format(stack->type));
        next += directory_bytes(own.word, page == 0);
        put(layout, own.word, page + 1 < own.pages ? next : 0);
    }
}
