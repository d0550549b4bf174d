/* The input is the description of a TIFF. */
#include "formats/tiff/description.h"

#include <math.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    char *text = take_text(&input);
    struct picture_contents contents = {0};
    require_success(
        description_read(&(struct tiff_description){text, "a.tif", {2, 0.5}, 81}, &contents));
    require(!*contents.problem.text || contents.image_count == 0);
    for (size_t i = 0; i < contents.image_count; i++) {
        const struct hyperstack *image = &contents.images[i];
        require(!image->letters[strspn(image->letters, "tzc")]);
        require(*hyperstack_describe(image).text);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            require(image->scale.pixel_size[axis] >= 0 && isfinite(image->scale.pixel_size[axis]));
    }
    for (size_t i = 0; i < contents.run_count; i++)
        require(contents.runs[i].image < contents.image_count);
    contents_release(&contents);
    free(text);
    return INPUT_TAKEN;
}
