#include "formats/mrc/mrc_header.h"

#include <string.h>

#include "base/byte_order.h"
#include "base/limits.h"
#include "base/units.h"

/* Places of words, from 0. Each of the first five starts three, for x, y and z. */
enum word {
    WORD_SIZE = 0,
    WORD_SAMPLING = 7,
    WORD_CELL = 10,
    WORD_ANGLES = 13,
    WORD_AXES = 16,
    WORD_MODE = 3,
    WORD_LEAST = 19,
    WORD_MOST,
    WORD_MEAN,
    WORD_SPACE_GROUP,
    WORD_EXTENSION_BYTES,
    WORD_VERSION = 27,
    WORD_IMOD_STAMP = 38,
    WORD_IMOD_FLAGS,
    WORD_MAP_STAMP = 52,
    WORD_MACHINE_STAMP,
    WORD_DEVIATION,
    WORD_COUNT = MRC_HEADER_BYTES / 4,
};

enum { MODE_COMPLEX_INT = 3, MODE_COMPLEX_FLOAT = 4, MODE_RGB = 16, MODE_FOUR_BITS = 101 };
enum { GROUP_IMAGES = 0, GROUP_VOLUME = 1, GROUP_VOLUMES = 401 };
enum { IMOD_STAMP = 1146047817, IMOD_SIGNED_BYTES = 1, IMOD_FOUR_BITS = 16 };
enum { STAMP_BIG_ENDIAN = 0x11, STAMP_LITTLE_ENDIAN = 0x44, VERSION_2014 = 20141 };

union words {
    int32_t whole[WORD_COUNT];
    float real[WORD_COUNT];
};

static const struct {
    int mode;
    enum pixel_type type;
} modes[] = {{0, PIXEL_I8},  {1, PIXEL_I16},  {2, PIXEL_F32},
             {6, PIXEL_U16}, {12, PIXEL_F16}, {MODE_FOUR_BITS, PIXEL_U8}};

static struct error *take_mode(const int32_t *words, struct mrc_header *header)
{
    int mode = words[WORD_MODE];
    size_t row = 0;
    while (row < ARRAY_LENGTH(modes) && modes[row].mode != mode)
        row++;
    if (mode == MODE_COMPLEX_INT || mode == MODE_COMPLEX_FLOAT)
        return error_refused("its pixels are complex numbers (MRC mode %d); save one part, or "
                             "their magnitude",
                             mode);
    if (row == ARRAY_LENGTH(modes))
        return error_refused("it has MRC mode %d%s; modes 0, 1, 2, 6, 12 and 101 can be read", mode,
                             mode == MODE_RGB ? ", RGB" : "");
    header->type = modes[row].type;
    header->has_four_bits = mode == MODE_FOUR_BITS;
    if (mode != 0 || words[WORD_IMOD_STAMP] != IMOD_STAMP)
        return NULL;
    /* With this flag, the header's width counts bytes. */
    header->has_four_bits = words[WORD_IMOD_FLAGS] & IMOD_FOUR_BITS;
    header->width *= header->has_four_bits ? 2 : 1;
    if (header->has_four_bits || !(words[WORD_IMOD_FLAGS] & IMOD_SIGNED_BYTES))
        header->type = PIXEL_U8;
    return NULL;
}

/* The cell is along the crystal's axes, which columns, rows and sections take in any order. */
static void take_scale(const union words *words, struct scale *scale)
{
    const int32_t *axes = words->whole + WORD_AXES;
    unsigned seen = 0;
    for (int i = 0; i < AXIS_COUNT; i++)
        seen |= axes[i] >= 1 && axes[i] <= AXIS_COUNT ? 1U << (axes[i] - 1) : 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        int own = seen == (1U << AXIS_COUNT) - 1 ? axes[i] - 1 : i;
        int32_t samples = words->whole[WORD_SAMPLING + own];
        if (samples > 0)
            scale_take_length(scale, AXIS_X - i,
                              without_float_noise((double)words->real[WORD_CELL + own] / samples),
                              "angstrom");
    }
}

static struct error *read_in_order(const uint8_t *bytes, bool is_big_endian,
                                   struct mrc_header *header)
{
    union words words;
    for (size_t i = 0; i < WORD_COUNT; i++)
        words.whole[i] = (int32_t)bytes_load(bytes + 4 * i, 4, is_big_endian);
    const int32_t *size = words.whole + WORD_SIZE;
    *header = (struct mrc_header){
        .has_volumes = words.whole[WORD_SPACE_GROUP] == GROUP_VOLUMES,
        .sections = (size_t)size[2],
        .planes = 1,
        .height = (size_t)size[1],
        .width = (size_t)size[0],
        .address = MRC_HEADER_BYTES + (size_t)words.whole[WORD_EXTENSION_BYTES],
    };
    if (int_min(int_min(size[0], size[1]), size[2]) < 1 ||
        int_max(size[0], size[1]) > LIMIT_IMAGE_SIDE || words.whole[WORD_EXTENSION_BYTES] < 0)
        return error_refused("it is empty, or is no MRC file: its header gives %dx%dx%d pixels, "
                             "after %d more bytes",
                             size[2], size[1], size[0], words.whole[WORD_EXTENSION_BYTES]);
    int32_t planes = header->has_volumes ? words.whole[WORD_SAMPLING + 2] : 1;
    if (planes < 1 || size[2] % planes != 0)
        return error_refused("its %d sections do not make whole volumes of %d", size[2], planes);
    header->planes = (size_t)planes;
    take_scale(&words, &header->scale);
    struct error *error = take_mode(words.whole, header);
    header->exceeds_bytes = header->type == PIXEL_I8 && words.real[WORD_MOST] > INT8_MAX;
    header->swapped = is_big_endian != HOST_IS_BIG_ENDIAN && pixel_size(header->type) > 1;
    return error;
}

size_t mrc_section_bytes(const struct mrc_header *header)
{
    return header->height * (header->has_four_bits ? size_divide_up(header->width, 2)
                                                   : header->width * pixel_size(header->type));
}

static bool fits(const struct mrc_header *header, size_t file_size)
{
    return size_add(header->address, size_multiply(header->sections, mrc_section_bytes(header))) <=
           file_size;
}

/* Old programs left the stamp out, and some write the wrong one. */
struct error *mrc_header_read(const uint8_t *bytes, size_t file_size, struct mrc_header *header)
{
    bool is_big_endian = bytes[sizeof(int32_t) * WORD_MACHINE_STAMP] == STAMP_BIG_ENDIAN;
    struct mrc_header other;
    struct error *error = read_in_order(bytes, is_big_endian, header);
    struct error *other_error = read_in_order(bytes, !is_big_endian, &other);
    if (!other_error && (error || (!fits(header, file_size) && fits(&other, file_size)))) {
        *header = other;
        error_free(error);
        return NULL;
    }
    error_free(other_error);
    return error;
}

static int mode_of(enum pixel_type type)
{
    for (size_t row = 0; row < ARRAY_LENGTH(modes); row++)
        if (modes[row].type == type && modes[row].mode != MODE_FOUR_BITS)
            return modes[row].mode;
    return -1;
}

bool mrc_has_type(enum pixel_type type)
{
    return mode_of(type) >= 0;
}

void mrc_header_write(const struct mrc_header *header, struct mrc_statistics statistics,
                      uint8_t *bytes)
{
    union words words = {0};
    const size_t sizes[] = {header->width, header->height, header->sections},
                 samples[] = {header->width, header->height, header->planes};
    for (int i = 0; i < AXIS_COUNT; i++) {
        /* Programs that want one number for a stack's pixels expect all three to agree. */
        int axis = i == 2 && !header->has_volumes ? AXIS_X : AXIS_X - i;
        words.whole[WORD_SIZE + i] = (int32_t)sizes[i];
        words.whole[WORD_SAMPLING + i] = (int32_t)samples[i];
        words.real[WORD_CELL + i] =
            (float)(scale_length_in(&header->scale, axis, "angstrom") * (double)samples[i]);
        words.real[WORD_ANGLES + i] = 90;
        words.whole[WORD_AXES + i] = i + 1;
    }
    words.whole[WORD_MODE] = mode_of(header->type);
    words.whole[WORD_SPACE_GROUP] = !header->has_volumes                 ? GROUP_IMAGES
                                    : header->sections == header->planes ? GROUP_VOLUME
                                                                         : GROUP_VOLUMES;
    words.whole[WORD_VERSION] = VERSION_2014;
    if (!isfinite(statistics.deviation))
        statistics = (struct mrc_statistics){0, -1, -2, -1};
    words.real[WORD_LEAST] = (float)statistics.least;
    words.real[WORD_MOST] = (float)statistics.most;
    words.real[WORD_MEAN] = (float)statistics.mean;
    words.real[WORD_DEVIATION] = (float)statistics.deviation;
    memcpy(&words.whole[WORD_MAP_STAMP], (const char[]){'M', 'A', 'P', ' '}, sizeof(int32_t));
    memset(&words.whole[WORD_MACHINE_STAMP],
           HOST_IS_BIG_ENDIAN ? STAMP_BIG_ENDIAN : STAMP_LITTLE_ENDIAN, 2);
    memcpy(bytes, &words, sizeof words);
}
