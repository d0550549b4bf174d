/* The header of an MRC file, as MRC2014 and IMOD have it. */
#ifndef SLABCORR_FORMATS_MRC_MRC_HEADER_H
#define SLABCORR_FORMATS_MRC_MRC_HEADER_H

#include "base/error.h"
#include "base/pixel.h"
#include "base/scale.h"

enum { MRC_HEADER_BYTES = 1024 };

struct mrc_header {
    enum pixel_type type;
    bool swapped;
    bool has_four_bits; /* two pixels to a byte, the low bits first; each row starts on a byte */
    bool has_volumes;   /* each of `planes` sections */
    bool exceeds_bytes; /* they are signed, yet it states a greatest value that they cannot have */
    size_t sections, planes, height, width;
    size_t address; /* of the first pixel */
    struct scale scale;
};

struct mrc_statistics {
    double least, most, mean, deviation;
};

/* The file's size tells the byte order where the header does not. */
struct error *mrc_header_read(const uint8_t *bytes, size_t file_size, struct mrc_header *header);

size_t mrc_section_bytes(const struct mrc_header *header);

/* Whether a mode of MRC2014 has that type. */
bool mrc_has_type(enum pixel_type type);

/* In this machine's byte order. Statistics that are not finite are marked as unknown. */
void mrc_header_write(const struct mrc_header *header, struct mrc_statistics statistics,
                      uint8_t *bytes);

#endif
