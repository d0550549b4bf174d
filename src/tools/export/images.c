#include "tools/export/images.h"

#include <stdlib.h>
#include <string.h>

#include "formats/mrc/mrc_header.h"
#include "formats/tiff/tiff_writer.h"
#include "io/reader.h"

#define READ_BYTES (16 * MEBIBYTE)

static const char *find_usual_dataset(const struct result_reader *reader)
{
    static const char *const names[] = {"images", "map", "mean"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (result_reader_has(reader, names[i]))
            return names[i];
    return NULL;
}

struct error *result_images_open(const struct result_reader *reader, const char *dataset,
                                 struct result_images *images)
{
    *images = (struct result_images){.scale = result_reader_input_scale(reader)};
    dataset = dataset ? dataset : find_usual_dataset(reader);
    if (!dataset)
        return error_refused("%s has no images, map or mean; `match --write-map` and `align` make "
                             "them, and --dataset names another",
                             reader->name);
    struct result_dataset found;
    struct error *error = result_reader_describe(reader, dataset, &found);
    if (error)
        return error;
    if (found.origin_count < 2 || found.rank < found.origin_count ||
        found.rank > LIMIT_DATASET_AXES)
        return error_refused("%s/%s is not shaped like an image of the frames; -o FILE.csv gives "
                             "the result's table, and h5py any dataset",
                             reader->name, dataset);
    images->planes = found.origin_count == AXIS_COUNT ? found.extents[found.rank - AXIS_COUNT] : 0;
    char letters[LIMIT_DATASET_AXES + 1] = "";
    memset(letters, 't', (size_t)found.rank);
    memcpy(letters + found.rank - 2, "yx", sizeof "yx");
    struct input_log log = {0};
    char *name = text_format("%s/%s", reader->name, dataset);
    error = name ? stack_open(&images->stack, name, &(struct selection){letters}, &log)
                 : error_out_of_memory();
    input_log_release(&log);
    free(name);
    return error;
}

void result_images_close(struct result_images *images)
{
    stack_close(&images->stack);
}

/* Sums are of the distance from the first value, so that a large offset costs no digits. */
struct tally {
    double count, first, least, most, sum, squares;
};

static void tally_add(struct tally *tally, const void *pixels, enum pixel_type type, size_t count)
{
    struct tally own = *tally;
    if (own.count == 0)
        own.first = own.least = own.most = pixel_load(pixels, type, 0);
    for (size_t i = 0; i < count; i++) {
        double value = pixel_load(pixels, type, i), distance = value - own.first;
        own.least = value < own.least ? value : own.least;
        own.most = value > own.most ? value : own.most;
        own.sum += distance;
        own.squares += distance * distance;
    }
    own.count += (double)count;
    *tally = own;
}

/* Returns false if a value would change. */
static bool convert(const void *from, enum pixel_type from_type, void *to, enum pixel_type type,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double value = pixel_load(from, from_type, i);
        pixel_store(to, type, i, value);
        if (pixel_load(to, type, i) != value && !isnan(value))
            return false;
    }
    return true;
}

/* The tally may be NULL. */
static struct error *write_pixels(const struct stack *stack, enum pixel_type type,
                                  struct tally *tally, FILE *stream)
{
    size_t area = shape_volume(stack->region.shape);
    size_t at_once = size_clamp(READ_BYTES / stack_frame_bytes(stack), 1, stack->frame_count);
    void *stored = calloc(at_once * area, pixel_size(stack->type));
    void *converted = type == stack->type ? NULL : calloc(at_once * area, pixel_size(type));
    void *pixels = type == stack->type ? stored : converted;
    struct error *error = stored && pixels ? NULL : error_out_of_memory();
    for (size_t first = 0; !error && !ferror(stream) && first < stack->frame_count;
         first += at_once) {
        size_t count = size_min(at_once, stack->frame_count - first);
        error = stack_read_now(stack, first, count, stored);
        if (!error && converted && !convert(stored, stack->type, converted, type, count * area))
            error = stack_blame(stack, error_refused("MRC has no such type, and %s would change "
                                                     "its values; use -o FILE.tif",
                                                     pixel_type_name(type)));
        if (!error && tally)
            tally_add(tally, pixels, type, count * area);
        if (!error)
            fwrite(pixels, pixel_size(type), count * area, stream);
    }
    free(converted);
    free(stored);
    return error;
}

struct error *result_images_write_tiff(const struct result_images *images, bool is_ome,
                                       FILE *stream)
{
    const struct stack *stack = &images->stack;
    size_t planes = size_max(images->planes, 1);
    struct tiff_stack tiff = {stack->type == PIXEL_F16 ? PIXEL_F32 : stack->type,
                              stack->frame_count / planes,
                              planes,
                              (size_t)stack->whole.size[AXIS_Y],
                              (size_t)stack->whole.size[AXIS_X],
                              images->scale,
                              is_ome};
    tiff_write_start(stream, &tiff);
    struct error *error = write_pixels(stack, tiff.type, NULL, stream);
    if (!error)
        tiff_write_end(stream, &tiff);
    return error;
}

struct error *result_images_write_mrc(const struct result_images *images, FILE *stream)
{
    const struct stack *stack = &images->stack;
    if (stack->frame_count > INT32_MAX)
        return stack_blame(stack, error_refused("MRC has at most %d sections", INT32_MAX));
    struct mrc_header header = {
        .type = mrc_has_type(stack->type) ? stack->type
                : stack->type == PIXEL_U8 ? PIXEL_U16
                                          : PIXEL_F32,
        .has_volumes = images->planes > 0,
        .sections = stack->frame_count,
        .planes = size_max(images->planes, 1),
        .height = (size_t)stack->whole.size[AXIS_Y],
        .width = (size_t)stack->whole.size[AXIS_X],
        .scale = images->scale,
    };
    uint8_t bytes[MRC_HEADER_BYTES] = {0};
    struct tally tally = {0};
    fwrite(bytes, 1, sizeof bytes, stream);
    struct error *error = write_pixels(stack, header.type, &tally, stream);
    if (error || ferror(stream))
        return error;
    double offset = tally.sum / tally.count,
           variance = tally.squares / tally.count - offset * offset;
    mrc_header_write(&header,
                     (struct mrc_statistics){tally.least, tally.most, tally.first + offset,
                                             sqrt(variance < 0 ? 0 : variance)},
                     bytes);
    if (fseek(stream, 0, SEEK_SET) != 0)
        return error_from_errno("cannot write it");
    fwrite(bytes, 1, sizeof bytes, stream);
    return NULL;
}
