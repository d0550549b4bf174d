/* What stb_image does not tell of a BMP file: whether it is grey, and whether it is whole. */
#ifndef SLABCORR_FORMATS_BMP_BMP_HEADER_H
#define SLABCORR_FORMATS_BMP_BMP_HEADER_H

#include "base/error.h"
#include "formats/frame_form.h"

/* The longest headers, and a palette of 256 colours. */
enum { BMP_HEADER_BYTES = 14 + 124 + 4 * 256 };

/* `bytes` are the file's first, and zeros where it has ended. */
struct error *bmp_header_read(const uint8_t *bytes, size_t file_size, struct frame_form *form);

#endif
