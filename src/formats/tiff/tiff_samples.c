#include "formats/tiff/tiff_samples.h"

#include <string.h>

#include "base/byte_order.h"

/* libtiff has put samples of whole bytes in this machine's order. The others are packed, with the
 * high bit first whatever the file's order. */
static uint64_t load_sample(const uint8_t *row, size_t index, size_t bits)
{
    if (bits % 8 == 0)
        return bytes_load(row + index * (bits / 8), bits / 8, HOST_IS_BIG_ENDIAN);
    uint64_t value = 0;
    size_t first = index * bits, end = first + bits;
    for (size_t byte = first / 8; byte * 8 < end; byte++)
        value = value << 8 | row[byte];
    return value >> (-end % 8) & (((uint64_t)1 << bits) - 1);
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
            bytes_store(pixels + (x * form->channels + plane + i) * bytes, bytes,
                        HOST_IS_BIG_ENDIAN, (value ^ sign) - sign);
        }
    }
}
