#include "config.h"

#include "base/limits.h"

#ifdef HAVE_TIFF

#include "formats/tiff/tiff_page.h"

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t absent)
{
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t absent)
{
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

static struct error *choose_type(TIFF *tiff, struct tiff_page *page)
{
    static const enum pixel_type types[][4] = {{PIXEL_U8, PIXEL_U16, PIXEL_U32, PIXEL_U64},
                                               {PIXEL_I8, PIXEL_I16, PIXEL_I32, PIXEL_I64},
                                               {PIXEL_F16, PIXEL_F16, PIXEL_F32, PIXEL_F64}};
    struct tiff_samples *samples = &page->samples;
    int format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    int bits = samples->bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    samples->is_signed = format == SAMPLEFORMAT_INT;
    samples->is_float = format == SAMPLEFORMAT_IEEEFP;
    if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return error_refused("its pixels are complex numbers; save one part, or their magnitude");
    if (bits != 64 && (samples->is_float ? bits != 16 && bits != 32 : bits < 1 || bits > 32))
        return error_refused("%s of %d bits cannot be read; save them with 32",
                             samples->is_float ? "floats" : "integers", bits);
    page->form.type =
        types[samples->is_float ? 2 : samples->is_signed][(bits > 8) + (bits > 16) + (bits > 32)];
    return NULL;
}

static struct error *take_palette(TIFF *tiff, struct tiff_page *page)
{
    const uint16_t **palette = page->samples.palette;
    if (page->samples.bits > 16 ||
        !TIFFGetField(tiff, TIFFTAG_COLORMAP, &palette[0], &palette[1], &palette[2]))
        return error_refused("the file is corrupt (its palette is missing)");
    page->form.channels = 1;
    for (size_t i = 0; i < (size_t)1 << page->samples.bits; i++) {
        if (palette[0][i] != palette[1][i] || palette[0][i] != palette[2][i])
            page->form.channels = 3;
        /* Entries should have 16 bits, but some programs write 8. */
        if ((palette[0][i] | palette[1][i] | palette[2][i]) > UINT8_MAX)
            page->samples.palette_shift = 8;
    }
    /* A camera's program gives its counts a grey map only to show them. */
    if (page->form.channels == 1 && page->samples.bits > 8)
        palette[0] = NULL;
    else
        page->form.type = PIXEL_U8;
    return NULL;
}

static size_t count_without_alpha(TIFF *tiff, size_t stored)
{
    uint16_t extras = 0;
    const uint16_t *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    for (; extras > 0 && stored > 1 && kinds[extras - 1] != EXTRASAMPLE_UNSPECIFIED; extras--)
        stored--;
    return stored;
}

static struct error *choose_channels(TIFF *tiff, struct tiff_reading reading,
                                     struct tiff_page *page)
{
    size_t stored = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    bool is_planar =
        short_tag(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    int meaning = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    bool is_jpeg = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_JPEG;
    if (meaning == PHOTOMETRIC_YCBCR && is_jpeg && !is_planar &&
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        meaning = PHOTOMETRIC_RGB;
    if (meaning > PHOTOMETRIC_PALETTE && meaning != PHOTOMETRIC_CFA)
        return error_refused("its colours are neither grey, RGB nor a palette (photometric "
                             "interpretation %d); save it as RGB",
                             meaning);
    bool has_palette = meaning == PHOTOMETRIC_PALETTE && !reading.keeps_values;
    page->form.channels =
        is_planar && reading.keeps_planes ? stored : count_without_alpha(tiff, stored);
    page->planes = is_planar && !has_palette ? page->form.channels : 1;
    page->samples.interleaved = is_planar ? 1 : stored;
    page->samples.is_inverted = meaning == PHOTOMETRIC_MINISWHITE && !reading.keeps_values;
    return has_palette ? take_palette(tiff, page) : NULL;
}

struct error *tiff_page_describe(TIFF *tiff, struct tiff_reading reading, struct tiff_page *page)
{
    uint32_t height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    uint32_t width = long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    uint16_t compression = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    *page = (struct tiff_page){{.height = height, .width = width},
                               .is_compressed = compression != COMPRESSION_NONE};
    if (size_max(height, width) > LIMIT_IMAGE_SIDE)
        return error_refused("it has %ux%u pixels, but a side can have at most %d", height, width,
                             LIMIT_IMAGE_SIDE);
    if (!TIFFIsCODECConfigured(compression))
        return error_refused("this libtiff cannot decode its compression (number %d); save it "
                             "with another, or with none",
                             compression);
    if (long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) > 1)
        return error_refused("it has a volume in one page; save it with a page for each plane");
    struct error *error = choose_type(tiff, page);
    if (!error)
        error = choose_channels(tiff, reading, page);
    page->block_height = size_min(height, long_tag(tiff, TIFFTAG_ROWSPERSTRIP, height));
    page->block_width = width;
    if (TIFFIsTiled(tiff)) {
        page->block_height = long_tag(tiff, TIFFTAG_TILELENGTH, 0);
        page->block_width = long_tag(tiff, TIFFTAG_TILEWIDTH, 0);
    }
    page->row_bytes = size_divide_up(
        page->block_width * page->samples.interleaved * (size_t)page->samples.bits, 8);
    return error;
}

uint64_t tiff_page_plain_address(TIFF *tiff, const struct tiff_page *page)
{
    const struct tiff_samples *samples = &page->samples;
    const struct frame_form *form = &page->form;
    if (page->is_compressed || TIFFIsTiled(tiff) || samples->palette[0] || samples->is_inverted ||
        samples->interleaved != form->channels ||
        (size_t)samples->bits != 8 * pixel_size(form->type) ||
        short_tag(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return 0;
    uint64_t first = TIFFGetStrileOffset(tiff, 0);
    for (uint32_t strip = 0; strip * page->block_height < form->height; strip++) {
        size_t top = strip * page->block_height;
        if (TIFFGetStrileOffset(tiff, strip) != first + top * page->row_bytes ||
            TIFFGetStrileByteCount(tiff, strip) <
                size_min(page->block_height, form->height - top) * page->row_bytes)
            return 0;
    }
    return first;
}

uint64_t tiff_page_end(TIFF *tiff)
{
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    return size_add(TIFFGetStrileOffset(tiff, count - 1), TIFFGetStrileByteCount(tiff, count - 1));
}

#endif
