/* A source whose pixels follow a header, with nothing between them. */
#ifndef SLABCORR_FORMATS_FLAT_FILE_H
#define SLABCORR_FORMATS_FLAT_FILE_H

#include "io/source.h"

struct flat_file {
    struct source source;
    struct source_part part;
    int descriptor;
    size_t size;
    uint64_t address; /* of the first pixel */
};

/* Reads the header, and fills in the part, the address, and how many bytes the pixels take. */
typedef struct error *flat_header_reader(struct flat_file *file, size_t *bytes,
                                         struct warnings *warnings);

/* For a source_format. */
struct error *flat_file_open(const struct source_format *format, flat_header_reader *read_header,
                             const char *name, struct input_log *log, struct source **source);
void flat_file_close(struct source *source);
struct error *flat_file_locate(struct source *source, size_t part, struct chunk_place *places,
                               size_t count);

/* 0 unless the source is such a file, with whole pixels in row-major order. */
uint64_t flat_file_address(const struct source *source);

#endif
