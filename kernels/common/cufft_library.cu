#include "common/cufft_library.cuh"

#include <cstdio>
#include <dlfcn.h>

#include "config.h"

namespace
{

struct cufft_functions {
    bool loaded;
    char name[32];
    decltype(&cufftCreate) create;
    decltype(&cufftDestroy) destroy;
    decltype(&cufftSetAutoAllocation) set_auto_allocation;
    decltype(&cufftMakePlanMany64) make_plan;
    decltype(&cufftSetStream) set_stream;
    decltype(&cufftSetWorkArea) set_work_area;
    decltype(&cufftExecD2Z) forward;
    decltype(&cufftExecZ2D) backward;
};

template <typename Function> bool find(void *library, const char *name, Function *function)
{
    *function = reinterpret_cast<Function>(dlsym(library, name));
    return *function != nullptr;
}

cufft_functions load()
{
    cufft_functions table{};
    snprintf(table.name, sizeof table.name, "libcufft.so.%d", CUFFT_VER_MAJOR);
    void *library = dlopen(table.name, RTLD_NOW);
    if (!library) {
        char path[sizeof CUDA_LIBRARY_FOLDER + sizeof table.name];
        snprintf(path, sizeof path, "%s/%s", CUDA_LIBRARY_FOLDER, table.name);
        library = dlopen(path, RTLD_NOW);
    }
    table.loaded = library && find(library, "cufftCreate", &table.create) &&
                   find(library, "cufftDestroy", &table.destroy) &&
                   find(library, "cufftSetAutoAllocation", &table.set_auto_allocation) &&
                   find(library, "cufftMakePlanMany64", &table.make_plan) &&
                   find(library, "cufftSetStream", &table.set_stream) &&
                   find(library, "cufftSetWorkArea", &table.set_work_area) &&
                   find(library, "cufftExecD2Z", &table.forward) &&
                   find(library, "cufftExecZ2D", &table.backward);
    return table;
}

const cufft_functions &cufft()
{
    static const cufft_functions table = load();
    return table;
}

error *cufft_check(cufftResult status, const char *action)
{
    if (status == CUFFT_SUCCESS)
        return nullptr;
    return error_failed("cuFFT could not %s (%s, code %d)", action,
                        status == CUFFT_ALLOC_FAILED ? "out of memory" : "error", status);
}

} // namespace

error *real_transform_create(real_transform *transform, shape extent, size_t batch, cufftType type,
                             cudaStream_t stream)
{
    if (!cufft().loaded)
        return error_failed("cannot load %s; add the CUDA toolkit's library folder to "
                            "LD_LIBRARY_PATH, or use --devices cpu",
                            cufft().name);
    // Leading axes of length 1 change nothing, and cuFFT does not take them everywhere.
    int first = AXIS_Z;
    while (first < AXIS_X && extent.size[first] == 1)
        first++;
    long long sides[AXIS_COUNT] = {extent.size[AXIS_Z], extent.size[AXIS_Y], extent.size[AXIS_X]};

    cufftResult status = cufft().create(&transform->handle);
    transform->exists = status == CUFFT_SUCCESS;
    if (status == CUFFT_SUCCESS)
        status = cufft().set_auto_allocation(transform->handle, 0);
    if (status == CUFFT_SUCCESS)
        status = cufft().make_plan(transform->handle, AXIS_COUNT - first, sides + first, nullptr, 1,
                                   0, nullptr, 1, 0, type, static_cast<long long>(batch),
                                   &transform->work_bytes);
    if (status == CUFFT_SUCCESS)
        status = cufft().set_stream(transform->handle, stream);
    return cufft_check(status, "make a plan");
}

void real_transform_destroy(real_transform *transform)
{
    if (transform->exists)
        cufft().destroy(transform->handle);
    transform->exists = false;
}

error *real_transform_forward(const real_transform &transform, void *work, double *values,
                              void *spectra)
{
    cufftResult status = cufft().set_work_area(transform.handle, work);
    if (status == CUFFT_SUCCESS)
        status =
            cufft().forward(transform.handle, values, static_cast<cufftDoubleComplex *>(spectra));
    return cufft_check(status, "transform");
}

error *real_transform_backward(const real_transform &transform, void *work, void *spectra,
                               double *values)
{
    cufftResult status = cufft().set_work_area(transform.handle, work);
    if (status == CUFFT_SUCCESS)
        status =
            cufft().backward(transform.handle, static_cast<cufftDoubleComplex *>(spectra), values);
    return cufft_check(status, "transform back");
}
