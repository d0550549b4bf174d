#include "formats/tiff/tiff_samples.h"

#include <string.h>

#define IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

/* libtiff has put samples of whole bytes in this machine's order. The others are packed, with the
 * high bit first whatever the file's order. */
static uint64_t load_sample(const uint8_t *row, size_t index, size_t bits)
{
    uint64_t value = 0;
    if (bits % 8 == 0) {
        size_t bytes = bits / 8;
        for (size_t i = 0; i < bytes; i++)
            value = value << 8 | row[index * bytes + (IS_LITTLE_ENDIAN ? bytes - 1 - i : i)];
        return value;
    }
    size_t first = index * bits, end = first + bits;
    for (size_t byte = first / 8; byte * 8 < end; byte++)
        value = value << 8 | row[byte];
    return value >> (-end % 8) & (((uint64_t)1 << bits) - 1);
}

static void store_sample(uint8_t *pixel, size_t bytes, uint64_t value)
{
    for (size_t i = 0; i < bytes; i++)
        pixel[IS_LITTLE_ENDIAN ? i : bytes - 1 - i] = (uint8_t)(value >> 8 * i);
}

void tiff_samples_convert(const struct tiff_samples *samples, const struct frame_form *form,
                          const uint8_t *row, size_t width, size_t plane, uint8_t *pixels)
{
    size_t bytes = pixel_size(form->type), bits = (size_t)samples->bits;
    if (samples->palette[0]) {
        for (size_t x = 0; x < width; x++) {
            uint64_t entry = load_sample(row, x * samples->interleaved, bits);
            for (size_t channel = 0; channel < form->channels; channel++)
                *pixels++ = (uint8_t)(samples->palette[channel][entry] >> samples->palette_shift);
        }
        return;
    }
    if (bits == 8 * bytes && samples->interleaved == form->channels && !samples->is_inverted) {
        memcpy(pixels, row, width * form->channels * bytes);
        return;
    }
    uint64_t top_bit = (uint64_t)1 << (bits - 1);
    uint64_t sign = samples->is_signed ? top_bit : 0;
    uint64_t flipped = 0;
    if (samples->is_inverted)
        flipped = samples->is_float ? top_bit : top_bit | (top_bit - 1);
    size_t kept = size_min(samples->interleaved, form->channels - plane);
    for (size_t x = 0; x < width; x++) {
        for (size_t i = 0; i < kept; i++) {
            uint64_t value = load_sample(row, x * samples->interleaved + i, bits) ^ flipped;
            store_sample(pixels + (x * form->channels + plane + i) * bytes, bytes,
                         (value ^ sign) - sign);
        }
    }
}
