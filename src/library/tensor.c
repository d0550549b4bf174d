#include "library/tensor.h"

#include "base/size.h"
#include "device/gpu_array.h"

/* DLPack has had this since 0.8. */
enum { DLPACK_BOOL = 6 };

DLDataType tensor_type_of(enum pixel_type type)
{
    uint8_t code = type >= PIXEL_F16                     ? kDLFloat
                   : isnan(pixel_unsigned_maximum(type)) ? kDLInt
                                                         : kDLUInt;
    return (DLDataType){code, (uint8_t)(8 * pixel_size(type)), 1};
}

static struct error *find_type(DLDataType given, enum pixel_type *type)
{
    given.code = given.code == DLPACK_BOOL ? kDLUInt : given.code;
    for (*type = 0; *type < PIXEL_TYPE_COUNT; ++*type) {
        DLDataType own = tensor_type_of(*type);
        if (own.code == given.code && own.bits == given.bits && own.lanes == given.lanes)
            return NULL;
    }
    if (given.code == kDLComplex)
        return error_refused("it holds complex numbers; take their magnitude or their real part");
    return error_refused("it holds %s; convert it to integers, float16, float32 or float64",
                         given.code == kDLBfloat ? "bfloat16" : "an unusual type");
}

struct error *tensor_to_array(const DLTensor *tensor, struct memory_array *array)
{
    *array = (struct memory_array){.rank = tensor->ndim};
    struct error *error = find_type(tensor->dtype, &array->type);
    if (error)
        return error;
    if (tensor->ndim > LIMIT_DATASET_AXES)
        return error_refused("it has %d axes; the limit is %d", tensor->ndim, LIMIT_DATASET_AXES);
    size_t element = pixel_size(array->type), bytes = element;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] <= 0)
            return error_refused("it is empty");
        array->extents[axis] = (size_t)tensor->shape[axis];
        array->strides[axis] =
            (ptrdiff_t)(tensor->strides ? (size_t)tensor->strides[axis] * element : bytes);
        bytes = size_multiply(bytes, array->extents[axis]);
    }
    if (!tensor->data)
        return error_refused("it has no data");
    array->pixels = (const char *)tensor->data + tensor->byte_offset;
    DLDeviceType place = tensor->device.device_type;
    if (place == kDLCPU || place == kDLCUDAHost)
        return NULL;
    if (place != kDLCUDA && place != kDLCUDAManaged)
        return error_refused("it is on a device that is neither the CPU nor a CUDA GPU");
    array->gpu = (struct gpu_memory){gpu_array_fetch, tensor->device.device_id};
    return NULL;
}
