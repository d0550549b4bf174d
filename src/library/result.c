#include "library/result.h"

#include <stdlib.h>
#include <string.h>

#include "library/tensor.h"

struct described_array {
    DLTensor tensor;
    int64_t shape[LIMIT_DATASET_AXES + OUTPUT_MAX_AXES],
        strides[LIMIT_DATASET_AXES + OUTPUT_MAX_AXES];
};

struct slabcorr_result {
    struct memory_result memory;
    struct described_array described[];
};

static void describe(const struct result_array *array, struct described_array *own)
{
    own->tensor = (DLTensor){.data = array->values,
                             .device = {kDLCPU},
                             .ndim = array->rank,
                             .dtype = tensor_type_of(array->type),
                             .shape = own->shape,
                             .strides = own->strides};
    size_t stride = 1;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        own->shape[axis] = (int64_t)array->extents[axis];
        own->strides[axis] = (int64_t)stride;
        stride *= array->extents[axis];
    }
}

struct error *result_publish(struct memory_result *arrays, struct error *error,
                             slabcorr_result **result)
{
    slabcorr_result *own =
        error || !result ? NULL : malloc(sizeof *own + arrays->count * sizeof *own->described);
    if (result)
        *result = own;
    if (!own) {
        memory_result_release(arrays);
        return error || !result ? error : error_out_of_memory();
    }
    own->memory = *arrays;
    for (size_t i = 0; i < arrays->count; i++)
        describe(&arrays->arrays[i], &own->described[i]);
    return NULL;
}

void slabcorr_result_free(slabcorr_result *result)
{
    if (result)
        memory_result_release(&result->memory);
    free(result);
}

const char *slabcorr_result_name(const slabcorr_result *result, size_t index)
{
    return index < result->memory.count ? result->memory.arrays[index].name : NULL;
}

static const struct result_array *find(const slabcorr_result *result, const char *name)
{
    for (size_t i = 0; i < result->memory.count; i++)
        if (strcmp(result->memory.arrays[i].name, name) == 0)
            return &result->memory.arrays[i];
    return NULL;
}

const DLTensor *slabcorr_result_array(const slabcorr_result *result, const char *name)
{
    const struct result_array *array = find(result, name);
    return array ? &result->described[array - result->memory.arrays].tensor : NULL;
}

const char *slabcorr_result_attributes(const slabcorr_result *result, const char *name)
{
    if (!name)
        return result->memory.attributes;
    const struct result_array *array = find(result, name);
    return array ? array->attributes : NULL;
}
