/* The input is the metadata of a Zarr array, and the attributes of a group. */
#include "formats/zarr/zarr_axes.h"
#include "fuzz.h"
#include "io/stack.h"

static void require_sound(const struct zarr_array *array)
{
    const struct source_part *part = &array->part;
    unsigned seen = 0;
    for (int axis = 0; axis < part->rank; axis++) {
        require(part->chunk[axis] > 0 && array->file_extents[axis] % part->chunk[axis] == 0);
        seen |= 1U << part->order[axis];
    }
    require(seen == (1U << part->rank) - 1 && pipeline_is_built_in(&part->pipeline));
    require(array->index_bytes <= LIMIT_METADATA_BYTES && array->chunk_bytes > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    char *text = take_text(&input);
    json_t *metadata = NULL;
    struct zarr_array array;
    struct zarr_axes axes;
    if (!stopped_with(STATUS_REFUSED, zarr_parse(text, &metadata)) &&
        !stopped_with(STATUS_REFUSED, zarr_array_read(metadata, &array)))
        require_sound(&array);
    const json_t *image = ome_zarr_image(metadata);
    zarr_read_dimension_names(json_object_get(metadata, "dimension_names"), &axes);
    ome_zarr_read_axes(image, ome_zarr_finest_level(image), &axes);
    require(!*axes.letters || are_axis_letters(axes.letters));
    require(axes.scale.time_step >= 0 && isfinite(axes.scale.pixel_size[AXIS_Y]));
    json_decref(metadata);
    free(text);
    return INPUT_TAKEN;
}
