#include "common/cufft_library.cuh"

#include <cstdio>
#include <dlfcn.h>
#include <mutex>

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
    decltype(&cufftExecR2C) forward_float;
    decltype(&cufftExecC2R) backward_float;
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
                   find(library, "cufftExecZ2D", &table.backward) &&
                   find(library, "cufftExecR2C", &table.forward_float) &&
                   find(library, "cufftExecC2R", &table.backward_float);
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
    if (status == CUFFT_ALLOC_FAILED)
        return error_as_shortage(error_failed("cuFFT could not %s (out of memory)", action));
    return error_failed("cuFFT could not %s (error, code %d)", action, status);
}

cufftResult make_plan(cufft_plan *plan)
{
    // Leading axes of length 1 change nothing, and cuFFT does not take them everywhere.
    const int *size = plan->extent.size;
    int first = AXIS_Z;
    while (first < AXIS_X && size[first] == 1)
        first++;
    long long sides[AXIS_COUNT] = {size[AXIS_Z], size[AXIS_Y], size[AXIS_X]};

    cufftResult status = cufft().create(&plan->handle);
    if (status != CUFFT_SUCCESS)
        return status;
    status = cufft().set_auto_allocation(plan->handle, 0);
    if (status == CUFFT_SUCCESS)
        status = cufft().make_plan(plan->handle, AXIS_COUNT - first, sides + first, nullptr, 1, 0,
                                   nullptr, 1, 0, plan->type, static_cast<long long>(plan->group),
                                   &plan->work_bytes);
    if (status != CUFFT_SUCCESS)
        cufft().destroy(plan->handle);
    return status;
}

// Making the plans takes longer than a small job does, so those of the last jobs are kept.
class spare_plans
{
    static constexpr size_t CAPACITY = 4 * LIMIT_STREAMS;
    std::mutex lock;
    size_t count = 0;
    cufft_plan plans[CAPACITY];

    void remove(size_t index)
    {
        for (count--; index < count; index++)
            plans[index] = plans[index + 1];
    }

  public:
    bool take(cufft_plan *wanted)
    {
        std::lock_guard<std::mutex> guard(lock);
        for (size_t i = 0; i < count; i++)
            if (plans[i].device == wanted->device && plans[i].type == wanted->type &&
                plans[i].group == wanted->group && shape_equal(plans[i].extent, wanted->extent)) {
                *wanted = plans[i];
                remove(i);
                return true;
            }
        return false;
    }

    void keep(const cufft_plan &plan)
    {
        std::lock_guard<std::mutex> guard(lock);
        if (count == CAPACITY) {
            cufft().destroy(plans[0].handle);
            remove(0);
        }
        plans[count++] = plan;
    }
};

spare_plans &spares_for(const cufft_plan &plan)
{
    static spare_plans spares[LIMIT_DEVICES];
    return spares[plan.device % LIMIT_DEVICES];
}

cufftResult add_plan(real_transforms *transforms, shape extent, cufftType type, void *stream,
                     size_t *most_work_bytes)
{
    cufft_plan plan = {0, extent, type, transforms->group, 0, 0};
    cudaGetDevice(&plan.device);
    cufftResult status = spares_for(plan).take(&plan) ? CUFFT_SUCCESS : make_plan(&plan);
    if (status != CUFFT_SUCCESS)
        return status;
    transforms->plans[transforms->plan_count++] = plan;
    *most_work_bytes = size_max(*most_work_bytes, plan.work_bytes);
    return cufft().set_stream(plan.handle, static_cast<cudaStream_t>(stream));
}

void *work_area(const real_transforms &transforms, size_t stream)
{
    return block_at(&transforms.work, transforms.streams_take_turns ? 0 : stream);
}

} // namespace

error *transforms_open(real_transforms *transforms, shape extent, pixel_type type,
                       const kernel_site *site, size_t largest_group, size_t group_pixels)
{
    if (!cufft().loaded)
        return error_failed("cannot load %s; add the CUDA toolkit's library folder to "
                            "LD_LIBRARY_PATH, or use --devices cpu",
                            cufft().name);
    bool is_double = transforms->is_double = type == PIXEL_F64;
    transforms->group = size_clamp(group_pixels / shape_volume(extent), 1, largest_group);
    const cufftType types[] = {is_double ? CUFFT_D2Z : CUFFT_R2C,
                               is_double ? CUFFT_Z2D : CUFFT_C2R};
    size_t work_bytes = 1;
    cufftResult status = CUFFT_SUCCESS;
    for (size_t i = 0; status == CUFFT_SUCCESS && i < 2 * site->stream_count; i++)
        status = add_plan(transforms, extent, types[i % 2], site->streams[i / 2], &work_bytes);
    arena_reserve(site->arena, &transforms->work,
                  transforms->streams_take_turns ? 1 : site->stream_count, work_bytes);
    return cufft_check(status, "make a plan");
}

void transforms_close(real_transforms *transforms)
{
    while (transforms->plan_count > 0) {
        const cufft_plan &plan = transforms->plans[--transforms->plan_count];
        spares_for(plan).keep(plan);
    }
}

error *transform_forward(const real_transforms &transforms, size_t stream, void *fields,
                         void *spectra)
{
    cufftHandle plan = transforms.plans[2 * stream].handle;
    cufftResult status = cufft().set_work_area(plan, work_area(transforms, stream));
    if (status == CUFFT_SUCCESS && transforms.is_double)
        status = cufft().forward(plan, static_cast<double *>(fields),
                                 static_cast<cufftDoubleComplex *>(spectra));
    else if (status == CUFFT_SUCCESS)
        status = cufft().forward_float(plan, static_cast<float *>(fields),
                                       static_cast<cufftComplex *>(spectra));
    return cufft_check(status, "transform");
}

error *transform_backward(const real_transforms &transforms, size_t stream, void *spectra,
                          void *fields)
{
    cufftHandle plan = transforms.plans[2 * stream + 1].handle;
    cufftResult status = cufft().set_work_area(plan, work_area(transforms, stream));
    if (status == CUFFT_SUCCESS && transforms.is_double)
        status = cufft().backward(plan, static_cast<cufftDoubleComplex *>(spectra),
                                  static_cast<double *>(fields));
    else if (status == CUFFT_SUCCESS)
        status = cufft().backward_float(plan, static_cast<cufftComplex *>(spectra),
                                        static_cast<float *>(fields));
    return cufft_check(status, "transform back");
}
