#include "formats/tiff/ome.h"

#include "config.h"

#ifdef HAVE_EXPAT

#include <ctype.h>
#include <expat.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/scan.h"
#include "base/units.h"

enum { NAMESPACE_END = ' ' };

/* In the order of this text. */
static const char dimensions[] = "ZCT";
enum { DIMENSION_COUNT = sizeof dimensions - 1, DIMENSION_C = 1 };

struct pixels {
    char order[DIMENSION_COUNT]; /* the fastest first */
    size_t sizes[DIMENSION_COUNT], samples;
    bool has_runs;
};

/* A TiffData element. */
struct placement {
    struct page_run run;
    struct short_text uuid;
};

struct parse {
    XML_Parser parser;
    const char *file_name;
    struct picture_contents *contents;
    struct error *error;

    struct hyperstack image;
    struct pixels pixels;
    struct placement placement;
    bool is_in_pixels, is_in_uuid;

    size_t next_page; /* for images that place no pages */
    uint64_t files, first_file;
    bool has_several_files;
};

static const char *local_name(const char *name)
{
    const char *end = strrchr(name, NAMESPACE_END);
    return end ? end + 1 : name;
}

static const char *attribute(const char **attributes, const char *name, const char *absent)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return absent;
}

static void give_up(struct parse *parse, const char *name)
{
    if (!*parse->contents->problem.text)
        parse->contents->problem = format_short("its %s is not valid", name);
    XML_StopParser(parse->parser, false);
}

static size_t count_of(struct parse *parse, const char **attributes, const char *name,
                       size_t absent)
{
    const char *text = attribute(attributes, name, NULL);
    if (text && (!read_count(&text, &absent) || *text))
        give_up(parse, name);
    return absent;
}

static void begin_pixels(struct parse *parse, const char **attributes)
{
    struct pixels *pixels = &parse->pixels;
    *pixels = (struct pixels){0};
    const char *order = attribute(attributes, "DimensionOrder", "XYZCT");
    if (strlen(order) != 2 + DIMENSION_COUNT || !strchr(order + 2, 'Z') ||
        !strchr(order + 2, 'C') || !strchr(order + 2, 'T')) {
        give_up(parse, "DimensionOrder");
        return;
    }
    memcpy(pixels->order, order + 2, DIMENSION_COUNT);
    for (int i = 0; i < DIMENSION_COUNT; i++)
        pixels->sizes[i] =
            count_of(parse, attributes, format_short("Size%c", dimensions[i]).text, 1);
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        struct short_text size = format_short("PhysicalSize%c", 'Z' - axis);
        scale_take_length(&parse->image.scale, axis,
                          strtod(attribute(attributes, size.text, ""), NULL),
                          attribute(attributes, format_short("%.16sUnit", size.text).text, "um"));
    }
    scale_take_time(&parse->image.scale, strtod(attribute(attributes, "TimeIncrement", ""), NULL),
                    attribute(attributes, "TimeIncrementUnit", "s"));
    parse->is_in_pixels = true;
}

/* SizeC also counts the colours that lie side by side in a page. */
static size_t planes_along(const struct pixels *pixels, char dimension)
{
    size_t index = (size_t)(strchr(dimensions, dimension) - dimensions);
    return size_max(
        pixels->sizes[index] / (index == DIMENSION_C ? size_max(pixels->samples, 1) : 1), 1);
}

static size_t count_planes(const struct pixels *pixels)
{
    size_t planes = 1;
    for (int i = 0; i < DIMENSION_COUNT; i++)
        planes = size_multiply(planes, planes_along(pixels, dimensions[i]));
    return planes;
}

/* Without IFD it takes all the pages, and with it one, unless PlaneCount says. */
static void begin_placement(struct parse *parse, const char **attributes)
{
    const struct pixels *pixels = &parse->pixels;
    size_t plane = 0;
    for (int i = DIMENSION_COUNT - 1; i >= 0; i--) {
        struct short_text name = format_short("First%c", pixels->order[i]);
        size_t first = count_of(parse, attributes, name.text, 0),
               planes = planes_along(pixels, pixels->order[i]);
        if (first >= planes)
            give_up(parse, name.text);
        plane = size_add(size_multiply(plane, planes), first);
    }
    size_t rest = count_planes(pixels) - size_min(plane, count_planes(pixels));
    size_t count =
        count_of(parse, attributes, "NumPlanes", attribute(attributes, "IFD", NULL) ? 1 : rest);
    count = count_of(parse, attributes, "PlaneCount", count);
    parse->placement =
        (struct placement){{count_of(parse, attributes, "IFD", 0), size_min(count, rest),
                            parse->contents->image_count, plane}};
}

static void add_run(struct parse *parse, struct page_run run)
{
    struct picture_contents *contents = parse->contents;
    struct error *error = list_grow(&contents->runs, contents->run_count, sizeof run);
    if (!error)
        contents->runs[contents->run_count++] = run;
    parse->error = error_first(parse->error, error);
}

static void take_file_name(struct parse *parse, const char *name)
{
    struct name_list *names = &parse->contents->other_files;
    struct error *error = NULL;
    if (!names->count || strcmp(names->names[names->count - 1], name) != 0)
        error = name_list_take(names, strdup(name));
    parse->placement.run.file = error ? NULL : names->names[names->count - 1];
    parse->error = error_first(parse->error, error);
}

/* A file's UUID outlasts its name. */
static void end_placement(struct parse *parse)
{
    struct placement *own = &parse->placement;
    const char *uuid = parse->contents->uuid.text, *file_name = own->run.file ? own->run.file : "";
    const char *name = *own->uuid.text ? own->uuid.text : file_name;
    bool has_name = strcmp(file_name, parse->file_name) == 0;
    bool is_here =
        !*name || (*own->uuid.text && *uuid ? strcmp(own->uuid.text, uuid) == 0 : has_name);
    parse->contents->is_renamed |= *name && is_here != has_name;
    own->run.file = is_here ? NULL : own->run.file;
    uint64_t file = hash_bytes(HASH_START, name, strlen(name));
    parse->first_file = parse->files ? parse->first_file : file;
    parse->has_several_files |= file != parse->first_file;
    parse->files = hash_bytes(parse->files ? parse->files : HASH_START, &file, sizeof file);
    add_run(parse, own->run);
    parse->pixels.has_runs = true;
}

static void end_pixels(struct parse *parse)
{
    const struct pixels *pixels = &parse->pixels;
    for (int i = DIMENSION_COUNT - 1; i >= 0; i--)
        hyperstack_add_axis(&parse->image, (char)tolower(pixels->order[i]),
                            planes_along(pixels, pixels->order[i]));
    if (!pixels->has_runs)
        add_run(parse, (struct page_run){parse->next_page, count_planes(pixels),
                                         parse->contents->image_count});
    parse->next_page = size_add(parse->next_page, count_planes(pixels));
    parse->error = error_first(parse->error, contents_add_image(parse->contents, parse->image));
    parse->image = (struct hyperstack){0};
    parse->is_in_pixels = false;
}

static void begin_element(void *context, const char *full_name, const char **attributes)
{
    struct parse *parse = context;
    struct picture_contents *contents = parse->contents;
    const char *name = local_name(full_name);
    if (strcmp(name, "OME") == 0) {
        if (!*contents->uuid.text)
            contents->uuid = format_short("%s", attribute(attributes, "UUID", ""));
    } else if (strcmp(name, "BinaryOnly") == 0 && !contents->metadata_file) {
        contents->metadata_file = strdup(attribute(attributes, "MetadataFile", ""));
        if (!contents->metadata_file)
            parse->error = error_first(parse->error, error_out_of_memory());
    } else if (!parse->is_in_pixels) {
        if (strcmp(name, "Image") == 0)
            parse->image =
                (struct hyperstack){.name = format_short("%s", attribute(attributes, "Name", ""))};
        if (strcmp(name, "Pixels") == 0)
            begin_pixels(parse, attributes);
    } else if (strcmp(name, "Channel") == 0 && !parse->pixels.samples && !parse->pixels.has_runs) {
        parse->pixels.samples = count_of(parse, attributes, "SamplesPerPixel", 1);
    } else if (strcmp(name, "TiffData") == 0) {
        begin_placement(parse, attributes);
    } else if (strcmp(name, "UUID") == 0) {
        take_file_name(parse, attribute(attributes, "FileName", ""));
        parse->is_in_uuid = true;
    }
}

static void end_element(void *context, const char *full_name)
{
    struct parse *parse = context;
    const char *name = local_name(full_name);
    parse->is_in_uuid = false;
    if (parse->is_in_pixels && strcmp(name, "TiffData") == 0)
        end_placement(parse);
    else if (parse->is_in_pixels && strcmp(name, "Pixels") == 0)
        end_pixels(parse);
}

static void take_text(void *context, const char *text, int length)
{
    struct parse *parse = context;
    char *uuid = parse->placement.uuid.text;
    size_t used = strlen(uuid);
    for (int i = 0; parse->is_in_uuid && i < length && used + 1 < sizeof parse->placement.uuid.text;
         i++)
        if (!isspace((unsigned char)text[i]))
            uuid[used++] = text[i];
}

struct error *ome_read(const char *xml, const char *file_name, struct picture_contents *contents)
{
    struct parse parse = {XML_ParserCreateNS(NULL, NAMESPACE_END), file_name, contents};
    if (!parse.parser)
        return error_out_of_memory();
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(parse.parser, take_text);
    if (XML_Parse(parse.parser, xml, (int)size_min(strlen(xml), INT_MAX), true) != XML_STATUS_OK) {
        struct short_text problem = contents->problem;
        contents_release(contents);
        contents->problem =
            *problem.text ? problem
                          : format_short("%s", XML_ErrorString(XML_GetErrorCode(parse.parser)));
    } else if (parse.has_several_files) {
        contents->set = parse.files;
    } else {
        /* All are in one file, which must be this one under a new name. */
        for (size_t i = 0; i < contents->run_count; i++)
            contents->runs[i].file = NULL;
    }
    XML_ParserFree(parse.parser);
    return parse.error;
}

#else

struct error *ome_read(const char *xml, const char *file_name, struct picture_contents *contents)
{
    (void)xml, (void)file_name;
    contents->problem =
        (struct short_text){"this build lacks Expat (libexpat1-dev or expat-devel)"};
    return NULL;
}

#endif
