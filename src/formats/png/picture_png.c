#include "config.h"
#include "formats/pictures/picture.h"

#define PNG_LIBRARY "libpng (libpng-dev or libpng-devel)"

#ifdef HAVE_PNG

#include <png.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/text.h"

/* libpng reports an error only by longjmp, which ends in the function here that called it. */
struct png_file {
    FILE *stream;
    png_structp png;
    png_infop info;
    int passes;
    png_colorp grey_palette; /* NULL unless the pixels index one */
    int palette_size;
    struct short_text reason;
};

static void note_error(png_structp png, png_const_charp message)
{
    struct png_file *file = png_get_error_ptr(png);
    snprintf(file->reason.text, sizeof file->reason.text, "%s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static struct error *refuse_damage(const struct png_file *file)
{
    if (feof(file->stream))
        return error_refused("the file is truncated; was it copied completely?");
    return error_refused("the file is corrupt (%s)", file->reason.text);
}

static void choose_palette(struct png_file *file)
{
    png_colorp palette = NULL;
    png_get_PLTE(file->png, file->info, &palette, &file->palette_size);
    bool is_grey = true;
    for (int i = 0; i < file->palette_size; i++)
        is_grey =
            is_grey && palette[i].red == palette[i].green && palette[i].red == palette[i].blue;
    if (is_grey)
        file->grey_palette = palette;
    else
        png_set_palette_to_rgb(file->png);
}

static struct error *read_header(struct png_file *file, struct frame_form *form)
{
    if (setjmp(png_jmpbuf(file->png)))
        return refuse_damage(file);
    png_init_io(file->png, file->stream);
    png_set_user_limits(file->png, LIMIT_IMAGE_SIDE, LIMIT_IMAGE_SIDE);
    png_set_keep_unknown_chunks(file->png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep) "acTL", 1);
    png_read_info(file->png, file->info);
    png_unknown_chunkp animation = NULL;
    if (png_get_unknown_chunks(file->png, file->info, &animation) > 0)
        return error_refused("it is an animated PNG; save its frames as separate files");
    if (png_get_color_type(file->png, file->info) == PNG_COLOR_TYPE_PALETTE)
        choose_palette(file);
    png_set_packing(file->png);
    png_set_strip_alpha(file->png);
    if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        png_set_swap(file->png);
    file->passes = png_set_interlace_handling(file->png);
    png_read_update_info(file->png, file->info);
    *form = (struct frame_form){
        png_get_bit_depth(file->png, file->info) == 16 ? PIXEL_U16 : PIXEL_U8,
        png_get_image_height(file->png, file->info), png_get_image_width(file->png, file->info),
        png_get_channels(file->png, file->info)};
    return NULL;
}

static struct error *open_png(struct picture *picture)
{
    struct png_file *file = picture->state = calloc(1, sizeof *file);
    if (!file)
        return error_out_of_memory();
    file->stream = fopen(picture->path, "rbe");
    if (!file->stream)
        return error_from_errno("cannot open it");
    file->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, file, note_error, ignore_warning);
    file->info = png_create_info_struct(file->png);
    return file->info ? read_header(file, &picture->form) : error_out_of_memory();
}

static struct error *read_rows(struct png_file *file, size_t height, uint8_t *pixels)
{
    if (setjmp(png_jmpbuf(file->png)))
        return refuse_damage(file);
    size_t row_bytes = png_get_rowbytes(file->png, file->info);
    for (int pass = 0; pass < file->passes; pass++)
        for (size_t y = 0; y < height; y++)
            png_read_row(file->png, pixels + y * row_bytes, NULL);
    png_read_end(file->png, NULL);
    return NULL;
}

static struct error *read_png(struct picture *picture, void *pixels)
{
    struct png_file *file = picture->state;
    struct error *error = read_rows(file, picture->form.height, pixels);
    if (error || !file->grey_palette)
        return error;
    uint8_t *values = pixels;
    for (size_t i = 0, count = frame_form_bytes(picture->form); i < count; i++) {
        if (values[i] >= file->palette_size)
            return error_refused("the file is corrupt (a pixel is not in the palette)");
        values[i] = file->grey_palette[values[i]].red;
    }
    return NULL;
}

static void close_png(struct picture *picture)
{
    struct png_file *file = picture->state;
    png_destroy_read_struct(&file->png, &file->info, NULL);
    if (file->stream)
        fclose(file->stream);
    free(file);
}

const struct picture_format picture_png = {PNG_LIBRARY, open_png, read_png, close_png};

#else

const struct picture_format picture_png = {PNG_LIBRARY};

#endif
