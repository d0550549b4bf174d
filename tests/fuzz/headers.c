/* The input is the header of an npy, an MRC and a BMP file. */
#include "formats/bmp/bmp_header.h"
#include "formats/mrc/mrc_header.h"
#include "formats/npy/npy_header.h"
#include "fuzz.h"

enum { FILE_BYTES = 1 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    char *text = take_text(&input);
    struct source_part part = {0};
    if (!stopped_with(STATUS_REFUSED, npy_header_read(text, &part)))
        require(part.rank >= 1 && part.rank <= LIMIT_DATASET_AXES && part.type < PIXEL_TYPE_COUNT);
    free(text);

    uint8_t mrc[MRC_HEADER_BYTES] = {0}, bmp[BMP_HEADER_BYTES] = {0};
    memcpy(mrc, data, size_min(size, sizeof mrc));
    memcpy(bmp, data, size_min(size, sizeof bmp));
    struct mrc_header header;
    if (!stopped_with(STATUS_REFUSED, mrc_header_read(mrc, FILE_BYTES, &header))) {
        require(mrc_section_bytes(&header) > 0 && header.sections % header.planes == 0);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            require(header.scale.pixel_size[axis] >= 0 && isfinite(header.scale.pixel_size[axis]));
    }
    struct frame_form form;
    if (!stopped_with(STATUS_REFUSED, bmp_header_read(bmp, FILE_BYTES, &form)))
        require(frame_form_bytes(form) > 0 && form.height * form.width / 8 < FILE_BYTES);
    return INPUT_TAKEN;
}
