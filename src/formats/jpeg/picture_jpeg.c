#include "config.h"
#include "formats/pictures/picture.h"

#define JPEG_LIBRARY "libjpeg-turbo (libjpeg-dev or libjpeg-turbo-devel)"

#ifdef HAVE_JPEG

#include <jpeglib.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <jerror.h>

#include "base/file.h"

/* libjpeg reports an error only by a jump, which ends in the function here that called it. */
struct jpeg_file {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    FILE *stream;
    bool is_decoding;
};

static void escape(j_common_ptr jpeg)
{
    longjmp(((struct jpeg_file *)jpeg)->escape, 1);
}

/* Cameras fill a buffer with zeros before the last marker. Other bytes there were not decoded. */
static bool is_padding(const struct jpeg_file *file)
{
    static const char zeros[256] = "";
    char skipped[sizeof zeros];
    const int *count_and_marker = file->errors.msg_parm.i;
    size_t count = size_min((size_t)count_and_marker[0], sizeof zeros);
    size_t end = (size_t)ftello(file->stream) - file->jpeg.src->bytes_in_buffer;
    return file->errors.msg_code == JWRN_EXTRANEOUS_DATA && count_and_marker[1] == JPEG_EOI &&
           file_read_at(fileno(file->stream), skipped, count, end - count) == (ptrdiff_t)count &&
           memcmp(skipped, zeros, count) == 0;
}

/* The decoder makes up the pixels that it cannot decode, and only warns. Odd headers, as some
 * cameras write them, harm no pixel. */
static void heed_warning(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    const struct jpeg_file *file = (struct jpeg_file *)jpeg;
    if (level < 0 && code != JWRN_NOT_SEQUENTIAL && (file->is_decoding || code == JWRN_JPEG_EOF) &&
        !is_padding(file))
        escape(jpeg);
}

static struct error *refuse_damage(struct jpeg_file *file)
{
    if (file->errors.msg_code == JWRN_JPEG_EOF)
        return error_refused("the file is truncated; was it copied completely?");
    if (file->errors.msg_code == JERR_OUT_OF_MEMORY)
        return error_out_of_memory();
    char reason[JMSG_LENGTH_MAX];
    file->errors.format_message((j_common_ptr)&file->jpeg, reason);
    return error_refused("the file is corrupt, or of a kind that cannot be decoded (%s)", reason);
}

static struct error *read_header(struct jpeg_file *file, struct frame_form *form)
{
    struct jpeg_decompress_struct *jpeg = &file->jpeg;
    jpeg->err = jpeg_std_error(&file->errors);
    file->errors.error_exit = escape;
    file->errors.emit_message = heed_warning;
    if (setjmp(file->escape))
        return refuse_damage(file);
    jpeg_create_decompress(jpeg);
    jpeg_stdio_src(jpeg, file->stream);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space != JCS_GRAYSCALE && jpeg->out_color_space != JCS_RGB)
        return error_refused("its colours are neither grey nor RGB, but such as CMYK; save it as "
                             "RGB");
    *form = (struct frame_form){PIXEL_U8, jpeg->image_height, jpeg->image_width,
                                (size_t)jpeg->num_components};
    return NULL;
}

static struct error *open_jpeg(struct picture *picture)
{
    struct jpeg_file *file = picture->state = calloc(1, sizeof *file);
    if (!file)
        return error_out_of_memory();
    file->stream = fopen(picture->path, "rbe");
    return file->stream ? read_header(file, &picture->form) : error_from_errno("cannot open it");
}

static struct error *read_jpeg(struct picture *picture, void *pixels)
{
    struct jpeg_file *file = picture->state;
    struct jpeg_decompress_struct *jpeg = &file->jpeg;
    if (setjmp(file->escape))
        return refuse_damage(file);
    file->is_decoding = true;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = (uint8_t *)pixels +
                       jpeg->output_scanline * picture->form.width * picture->form.channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_decompress(jpeg);
    return NULL;
}

static void close_jpeg(struct picture *picture)
{
    struct jpeg_file *file = picture->state;
    jpeg_destroy_decompress(&file->jpeg);
    if (file->stream)
        fclose(file->stream);
    free(file);
}

const struct picture_format picture_jpeg = {JPEG_LIBRARY, open_jpeg, read_jpeg, close_jpeg};

#else

const struct picture_format picture_jpeg = {JPEG_LIBRARY};

#endif
