#include "tools/export/xdmf.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/hdf5/result/array_writer.h"

static const struct {
    const char *name;
    size_t components;
} orders[] = {{"Scalar", 1}, {"Vector", 3}, {"Tensor", 9}};

static const struct xdmf_field position = {"position", XDMF_VECTOR, true};

/* What XDMF gets of a field. */
struct attribute {
    const struct xdmf_field *field;
    enum xdmf_kind order; /* a scalar, a vector or a tensor */
    size_t part;          /* of a list */
    struct short_text name;
};

struct series {
    const struct result_reader *reader;
    const struct xdmf_field *fields;
    FILE *stream;
    const char *arrays_name;
    struct array_writer arrays;
    size_t axes, nodes, grid[AXIS_COUNT];
};

struct error *xdmf_check_name(const char *name)
{
    for (const char *next = name; *next; next += displayable_length(next))
        if (!displayable_length(next) || *next == ':' || *name == ' ')
            return error_refused("XDMF cannot refer to '%s'; choose a name in UTF-8 with no colon, "
                                 "control character or leading space",
                                 name);
    return NULL;
}

static struct attribute attribute_of(const struct series *series, const struct xdmf_field *field,
                                     size_t part)
{
    enum xdmf_kind kind = field->kind;
    bool is_vector = kind == XDMF_VECTOR || (kind == XDMF_TURN && series->axes == AXIS_COUNT);
    return (struct attribute){field,
                              is_vector             ? XDMF_VECTOR
                              : kind == XDMF_TENSOR ? XDMF_TENSOR
                                                    : XDMF_SCALAR,
                              part,
                              kind == XDMF_LIST ? format_short("%s_%zu", field->name, part + 1)
                                                : format_short("%s", field->name)};
}

static size_t stored_components(const struct series *series, const struct attribute *attribute)
{
    if (attribute->order == XDMF_TENSOR)
        return series->axes * series->axes;
    return attribute->order == XDMF_VECTOR || attribute->field->kind == XDMF_LIST ? series->axes
                                                                                  : 1;
}

/* Reverses the axes. What a 2-D result lacks stays 0. */
static void reorder(const struct series *series, const struct attribute *attribute,
                    const double *from, float *to)
{
    enum xdmf_kind kind = attribute->field->kind;
    size_t stored = stored_components(series, attribute), axes = series->axes;
    size_t written = orders[attribute->order].components;
    /* Reversing the axes is a reflection, in which everything turns the other way. */
    double sign = kind == XDMF_TURN ? -1 : 1;
    for (size_t node = 0; node < series->nodes; node++)
        if (kind == XDMF_UNIFORM)
            to[node] = (float)from[0];
        else if (kind == XDMF_LIST)
            to[node] = (float)from[node * stored + attribute->part];
        else
            for (size_t i = 0; i < stored; i++)
                to[node * written + i / axes * AXIS_COUNT + i % axes] =
                    (float)(sign * from[(node + 1) * stored - 1 - i]);
}

static struct short_text array_name(const struct attribute *attribute, size_t pair)
{
    return format_short("%s_%zu", attribute->name.text, attribute->field->is_steady ? 0 : pair);
}

static struct error *copy_array(struct series *series, const struct attribute *attribute,
                                size_t pair)
{
    const struct xdmf_field *field = attribute->field;
    size_t extents[] = {series->grid[AXIS_Z], series->grid[AXIS_Y], series->grid[AXIS_X],
                        orders[attribute->order].components};
    size_t count =
        field->kind == XDMF_UNIFORM ? 1 : series->nodes * stored_components(series, attribute);
    struct result_dataset dataset;
    double *stored = NULL;
    float *values = calloc(series->nodes, extents[AXIS_COUNT] * sizeof *values);
    if (!values)
        return error_out_of_memory();
    struct error *error = result_reader_describe(series->reader, field->name, &dataset);
    if (!error)
        error = result_reader_load(series->reader, &dataset, count, pair, 1, &stored);
    if (!error) {
        reorder(series, attribute, stored, values);
        error = array_writer_put(&series->arrays, array_name(attribute, pair).text,
                                 AXIS_COUNT + (attribute->order != XDMF_SCALAR), extents, values);
        error_add_context(error, "%s", series->arrays_name);
    }
    free(stored);
    free(values);
    return error;
}

static void write_reference(const struct series *series, const struct attribute *attribute,
                            size_t pair)
{
    FILE *stream = series->stream;
    fprintf(stream,
            "<DataItem Format=\"HDF\" NumberType=\"Float\" Precision=\"4\" "
            "Dimensions=\"%zu %zu %zu",
            series->grid[AXIS_Z], series->grid[AXIS_Y], series->grid[AXIS_X]);
    if (attribute->order != XDMF_SCALAR)
        fprintf(stream, " %zu", orders[attribute->order].components);
    fputs("\">", stream);
    xml_write_text(stream, series->arrays_name);
    fprintf(stream, ":/%s</DataItem>", array_name(attribute, pair).text);
}

static struct error *write_field(struct series *series, const struct xdmf_field *field, size_t pair)
{
    size_t parts = field->kind == XDMF_LIST ? series->axes : 1;
    struct error *error = NULL;
    for (size_t part = 0; !error && part < parts; part++) {
        struct attribute attribute = attribute_of(series, field, part);
        if (pair == 0 || !field->is_steady)
            error = copy_array(series, &attribute, pair);
        fprintf(series->stream, "   <Attribute Name=\"%s\" AttributeType=\"%s\" Center=\"Node\">",
                attribute.name.text, orders[attribute.order].name);
        write_reference(series, &attribute, pair);
        fputs("</Attribute>\n", series->stream);
    }
    return error;
}

static struct error *write_step(struct series *series, size_t pair)
{
    FILE *stream = series->stream;
    fprintf(stream,
            "  <Grid Name=\"pair %zu\" GridType=\"Uniform\">\n"
            "   <Time Value=\"%zu\"/>\n"
            "   <Topology TopologyType=\"3DSMesh\" Dimensions=\"%zu %zu %zu\"/>\n"
            "   <Geometry GeometryType=\"XYZ\">",
            pair, pair, series->grid[AXIS_Z], series->grid[AXIS_Y], series->grid[AXIS_X]);
    struct attribute points = attribute_of(series, &position, 0);
    write_reference(series, &points, 0);
    fputs("</Geometry>\n", stream);
    struct error *error = NULL;
    for (const struct xdmf_field *field = series->fields; !error && field->name; field++)
        if (result_reader_has(series->reader, field->name))
            error = write_field(series, field, pair);
    fputs("  </Grid>\n", stream);
    return error;
}

static struct error *measure_grid(struct series *series, size_t *pairs)
{
    struct result_dataset score;
    struct error *error = result_reader_describe(series->reader, "score", &score);
    if (error)
        return error;
    if (score.rank < 3 || score.rank > 1 + AXIS_COUNT || score.value_count == 0)
        return error_refused("score of %s has the wrong shape", series->reader->name);
    *pairs = score.extents[0];
    series->axes = (size_t)score.rank - 1;
    series->nodes = score.value_count / *pairs;
    series->grid[AXIS_Z] = 1;
    for (size_t axis = 0; axis < series->axes; axis++)
        series->grid[AXIS_COUNT - series->axes + axis] = score.extents[1 + axis];
    return NULL;
}

struct error *xdmf_write(const struct result_reader *reader, const struct xdmf_field *fields,
                         FILE *stream, const char *arrays_path, const char *arrays_name)
{
    struct series series = {reader, fields, stream, arrays_name};
    struct attribute points = attribute_of(&series, &position, 0);
    size_t pairs = 0;
    struct error *error = measure_grid(&series, &pairs);
    if (error)
        return error;
    error = error_add_context(array_writer_open(&series.arrays, arrays_path), "%s", arrays_name);
    if (!error)
        error = copy_array(&series, &points, 0);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\"><Domain>\n"
          " <Grid GridType=\"Collection\" CollectionType=\"Temporal\" Name=\"",
          stream);
    xml_write_text(stream, path_base_name(reader->file));
    fputs("\">\n", stream);
    for (size_t pair = 0; !error && pair < pairs && !ferror(stream); pair++)
        error = write_step(&series, pair);
    fputs(" </Grid>\n</Domain></Xdmf>\n", stream);
    return error_first(error,
                       error_add_context(array_writer_close(&series.arrays), "%s", arrays_name));
}
