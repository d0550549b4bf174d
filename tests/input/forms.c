#include "input/forms.h"

#include <string.h>

#include "config.h"

#include "base/file.h"
#include "input/encoders.h"

struct test_dataset sample_stack(void)
{
    struct random random = test_random(0);
    struct test_dataset stack = dataset_random(&random, "12x21x19", 127);
    /* Runs give the compressors something to refer back to. */
    for (size_t i = 1; i < stack.count; i++)
        if (i % SAMPLE_PIXELS > SAMPLE_PIXELS / 2)
            stack.values[i] = stack.values[i - 3];
    return stack;
}

struct test_dataset frames_of(struct test_dataset stack, size_t first, size_t step, size_t count)
{
    size_t size = stack.count / stack.extents[0];
    struct test_dataset part = stack;
    part.extents[0] = count;
    part.count = count * size;
    part.values = test_memory(part.count, sizeof *part.values);
    for (size_t i = 0; i < count; i++)
        memcpy(part.values + i * size, stack.values + (first + i * step) * size,
               size * sizeof *part.values);
    return part;
}

struct test_dataset image_of(struct test_dataset stack, size_t index)
{
    return reshaped(frames_of(stack, index, 1, 1), strchr(dataset_extents(stack), 'x') + 1);
}

struct test_dataset reshaped(struct test_dataset dataset, const char *extents)
{
    struct test_dataset result = dataset_make(extents);
    assert_int_equal(result.count, dataset.count);
    result.values = dataset.values;
    return result;
}

static hid_t open_for_writing(const char *file, struct form form)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_libver_bounds(access, form.latest ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    H5Pset_userblock(creation, form.user_block);
    hid_t id = file_exists(file) ? H5Fopen(file, H5F_ACC_RDWR, access)
                                 : H5Fcreate(file, H5F_ACC_EXCL, creation, access);
    H5Pclose(creation);
    H5Pclose(access);
    expect(id >= 0, "cannot write to %s", file);
    return id;
}

static hid_t making_groups(void)
{
    static hid_t links;
    if (links <= 0) {
        links = H5Pcreate(H5P_LINK_CREATE);
        H5Pset_create_intermediate_group(links, 1);
    }
    return links;
}

static hid_t creation_list(struct form form)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (form.fill != 0)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &form.fill);
    if (form.compact)
        H5Pset_layout(creation, H5D_COMPACT);
    if (form.early_allocation)
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    if (!form.chunks)
        return creation;
    struct test_dataset chunk = dataset_make(form.chunks);
    H5Pset_chunk(creation, chunk.rank, chunk.extents);
    if (form.raw_edges)
        H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    size_t element = H5Tget_size(form.type);
    char *rest = test_text("%s", form.filters ? form.filters : "");
    for (const char *name; (name = strsep(&rest, " "));)
        expect(!*name || encoders_add_filter(creation, name, element, chunk.count * element),
               "cannot add the filter %s", name);
    return creation;
}

void form_store(const char *file, const char *path, struct test_dataset dataset, struct form form)
{
    form.type = form.type ? form.type : H5T_STD_U16LE;
    hsize_t most[H5S_MAX_RANK], corner[H5S_MAX_RANK] = {0};
    for (int axis = 0; axis < dataset.rank; axis++)
        most[axis] = form.unlimited >> axis & 1 ? H5S_UNLIMITED : dataset.extents[axis];
    encoders_begin(form.skips_filters);
    hid_t id = open_for_writing(file, form);
    hid_t space = H5Screate_simple(dataset.rank, dataset.extents, most);
    hid_t creation = creation_list(form);
    hid_t set = H5Dcreate2(id, path, form.type, space, making_groups(), creation, H5P_DEFAULT);
    dataset.extents[0] -= form.unwritten;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, dataset.extents, NULL);
    bool written = dataset.extents[0] == 0 ||
                   H5Dwrite(set, H5T_NATIVE_DOUBLE, space, space, H5P_DEFAULT, dataset.values) >= 0;
    written = H5Dclose(set) >= 0 && written;
    H5Pclose(creation);
    H5Sclose(space);
    written = H5Fclose(id) >= 0 && written;
    encoders_end();
    expect(written, "cannot write %s:%s", file, path);
}

void store_plain(const char *file, const char *path, struct test_dataset dataset)
{
    form_store(file, path, dataset, (struct form){0});
}

void store_unwritten(const char *file, const char *path, const char *extents, hid_t type,
                     hid_t creation)
{
    struct test_dataset shape = dataset_make(extents);
    hid_t id = open_for_writing(file, (struct form){0});
    hid_t space = H5Screate_simple(shape.rank, shape.extents, NULL);
    herr_t status =
        H5Dclose(H5Dcreate2(id, path, type, space, making_groups(), creation, H5P_DEFAULT));
    H5Sclose(space);
    expect(H5Fclose(id) >= 0 && status >= 0, "cannot create %s:%s", file, path);
}

void store_link(const char *file, const char *path, const char *target_file, const char *target)
{
    hid_t id = open_for_writing(file, (struct form){0});
    herr_t status = target_file ? H5Lcreate_external(target_file, target, id, path, making_groups(),
                                                     H5P_DEFAULT)
                                : H5Lcreate_soft(target, id, path, making_groups(), H5P_DEFAULT);
    expect(H5Fclose(id) >= 0 && status >= 0, "cannot link %s:%s", file, path);
}

void store_attribute(const char *file, const char *path, const char *name, const char *text,
                     bool fixed_length)
{
    hid_t id = open_for_writing(file, (struct form){0});
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, fixed_length ? strlen(text) : H5T_VARIABLE);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute =
        H5Acreate_by_name(id, path, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    herr_t status = H5Awrite(attribute, type, fixed_length ? text : (const void *)&text);
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
    expect(H5Fclose(id) >= 0 && status >= 0, "cannot write the attribute %s", name);
}

void store_number_attribute(const char *file, const char *path, const char *name, int number)
{
    hid_t id = open_for_writing(file, (struct form){0}), space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate_by_name(id, path, name, H5T_NATIVE_INT, space, H5P_DEFAULT,
                                        H5P_DEFAULT, H5P_DEFAULT);
    herr_t status = H5Awrite(attribute, H5T_NATIVE_INT, &number);
    H5Aclose(attribute);
    H5Sclose(space);
    expect(H5Fclose(id) >= 0 && status >= 0, "cannot write the attribute %s", name);
}

void store_number(const char *file, const char *path, double number)
{
    dataset_store(file, path, (struct test_dataset){.count = 1, .values = &number},
                  H5T_NATIVE_INT64);
}

void store_texts(const char *file, const char *path, const char *const *texts)
{
    hsize_t count = 0;
    while (texts[count])
        count++;
    hid_t id = open_for_writing(file, (struct form){0}), type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t dataset = H5Dcreate2(id, path, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    herr_t status = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts);
    H5Dclose(dataset);
    H5Sclose(space);
    H5Tclose(type);
    expect(H5Fclose(id) >= 0 && status >= 0, "cannot write %s", path);
}

void store_detector_run(const char *name, struct test_dataset stack, hid_t type)
{
    enum { PER_FILE = 5 };
    struct form form = {.type = type, .chunks = dataset_extents(frames_of(stack, 0, 1, 1))};
#ifdef HAVE_LZ4
    form.filters = "bitshuffle-lz4";
#endif
    const char *master = test_text("%s_master.h5", name);
    for (size_t first = 0; first < stack.extents[0]; first += PER_FILE) {
        size_t number = first / PER_FILE + 1;
        const char *file = test_text("%s_data_%06zu.h5", name, number);
        form_store(file, "/entry/data/data",
                   frames_of(stack, first, 1, size_min(PER_FILE, stack.extents[0] - first)), form);
        store_link(master, test_text("/entry/data/data_%06zu", number), path_base_name(file),
                   "/entry/data/data");
    }
    store_attribute(master, "/", "default", "entry", true);
    store_attribute(master, "/entry", "default", "data", true);
    store_attribute(master, "/entry/data", "signal", "data_000001", true);
}
