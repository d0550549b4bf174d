#include "config.h"
#include "formats/pictures/picture.h"

#define BMP_LIBRARY "stb_image (libstb-dev)"

#ifdef HAVE_STB

#include <stb_image.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/bmp/bmp_header.h"

static struct error *open_bmp(struct picture *picture)
{
    uint8_t header[BMP_HEADER_BYTES] = {0};
    int descriptor = -1;
    size_t size = 0;
    struct error *error = file_open_to_read(picture->path, &descriptor, &size);
    if (error)
        return error;
    error = file_read_at(descriptor, header, sizeof header, 0) < 0
                ? error_from_errno("cannot read it")
                : bmp_header_read(header, size, &picture->form);
    close(descriptor);
    return error;
}

static struct error *read_bmp(struct picture *picture, void *pixels)
{
    const struct frame_form *form = &picture->form;
    int width = 0, height = 0, stored = 0;
    uint8_t *decoded = stbi_load(picture->path, &width, &height, &stored, (int)form->channels);
    if (!decoded)
        return error_refused("the file is corrupt, or of a kind that cannot be decoded (%s)",
                             stbi_failure_reason());
    bool is_same = (size_t)width == form->width && (size_t)height == form->height;
    if (is_same)
        memcpy(pixels, decoded, frame_form_bytes(*form));
    stbi_image_free(decoded);
    return is_same ? NULL : error_failed("it changed while it was read");
}

const struct picture_format picture_bmp = {BMP_LIBRARY, open_bmp, read_bmp};

#else

const struct picture_format picture_bmp = {BMP_LIBRARY};

#endif
