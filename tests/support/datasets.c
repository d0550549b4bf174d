#include "support/datasets.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

struct test_dataset dataset_make(const char *extents)
{
    struct test_dataset dataset = {.count = 1};
    for (char *cursor = (char *)extents; *cursor; cursor += *cursor == 'x') {
        dataset.extents[dataset.rank] = strtoull(cursor, &cursor, 10);
        dataset.count *= dataset.extents[dataset.rank++];
    }
    dataset.values = test_memory(dataset.count, sizeof *dataset.values);
    return dataset;
}

struct test_dataset dataset_random(struct random *random, const char *extents, int most)
{
    struct test_dataset dataset = dataset_make(extents);
    for (size_t i = 0; i < dataset.count; i++)
        dataset.values[i] = random_between(random, 0, most);
    return dataset;
}

const char *dataset_extents(struct test_dataset dataset)
{
    const char *text = "";
    for (int axis = 0; axis < dataset.rank; axis++)
        text = test_text("%s%s%zu", text, axis ? "x" : "", (size_t)dataset.extents[axis]);
    return text;
}

void dataset_store_as(const char *file, const char *path, struct test_dataset dataset, hid_t type,
                      hid_t creation)
{
    hid_t id = file_exists(file) ? H5Fopen(file, H5F_ACC_RDWR, H5P_DEFAULT)
                                 : H5Fcreate(file, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    hid_t space = H5Screate_simple(dataset.rank, dataset.extents, NULL);
    hid_t set = H5Dcreate2(id, path, type, space, links, creation, H5P_DEFAULT);
    herr_t status = H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, dataset.values);
    H5Dclose(set);
    H5Sclose(space);
    H5Pclose(links);
    expect(H5Fclose(id) >= 0 && status >= 0, "cannot write %s:%s", file, path);
}

void dataset_store(const char *file, const char *path, struct test_dataset dataset, hid_t type)
{
    dataset_store_as(file, path, dataset, type, H5P_DEFAULT);
}

void dataset_store_damaged(const char *file, struct test_dataset dataset, hid_t type,
                           const char *damage)
{
    struct test_dataset chunk = dataset;
    chunk.extents[0] = 1;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, chunk.rank, chunk.extents);
    H5Pset_deflate(creation, 1);
    dataset_store_as(file, "images", dataset, type, creation);
    H5Pclose(creation);
    hid_t id = H5Fopen(file, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(id, "images", H5P_DEFAULT);
    static const char rubbish[] = "this is no deflate stream";
    for (hsize_t at[H5S_MAX_RANK] = {0}; damage[at[0]]; at[0]++)
        if (damage[at[0]] == 'x')
            expect(H5Dwrite_chunk(set, H5P_DEFAULT, 0, at, sizeof rubbish, rubbish) >= 0,
                   "cannot damage %s", file);
    H5Dclose(set);
    H5Fclose(id);
}

/* The file closes with the object. */
static hid_t open_object(const char *file, const char *path)
{
    hid_t id = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
    expect(id >= 0, "cannot open %s", file);
    hid_t object = H5Oopen(id, path, H5P_DEFAULT);
    H5Fclose(id);
    expect(object >= 0, "there is no %s in %s", path, file);
    return object;
}

struct test_dataset dataset_load(const char *file, const char *path)
{
    hid_t set = open_object(file, path);
    hid_t space = H5Dget_space(set);
    struct test_dataset dataset = {.count = (size_t)H5Sget_simple_extent_npoints(space)};
    dataset.rank = H5Sget_simple_extent_dims(space, dataset.extents, NULL);
    dataset.values = test_memory(dataset.count, sizeof *dataset.values);
    herr_t status = H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, dataset.values);
    H5Sclose(space);
    H5Oclose(set);
    expect(status >= 0, "cannot read %s:%s", file, path);
    return dataset;
}

static hid_t open_attribute(const char *file, const char *path, const char *name)
{
    hid_t object = open_object(file, path);
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    H5Oclose(object);
    expect(attribute >= 0, "%s:%s has no attribute %s", file, path, name);
    return attribute;
}

const char *attribute_text(const char *file, const char *path, const char *name)
{
    hid_t attribute = open_attribute(file, path, name);
    hid_t type = H5Aget_type(attribute);
    char *owned = NULL;
    expect(H5Tis_variable_str(type) > 0 && H5Aread(attribute, type, &owned) >= 0, "%s is no text",
           name);
    const char *text = test_text("%s", owned);
    H5free_memory(owned);
    H5Tclose(type);
    H5Aclose(attribute);
    return text;
}

double attribute_number(const char *file, const char *path, const char *name, size_t index)
{
    hid_t attribute = open_attribute(file, path, name);
    hid_t space = H5Aget_space(attribute);
    size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    double *values = test_memory(count, sizeof *values);
    expect(index < count && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0,
           "%s has no number %zu", name, index);
    H5Sclose(space);
    H5Aclose(attribute);
    return values[index];
}

static hsize_t link_count(hid_t group)
{
    H5G_info_t info = {0};
    H5Gget_info(group, &info);
    return info.nlinks;
}

void expect_same_results(const char *file, const char *other_file, const char *group)
{
    hid_t id = open_object(file, group);
    hid_t other_id = open_object(other_file, group);
    hsize_t count = link_count(id);
    expect(count > 0 && count == link_count(other_id), "%s has other datasets than %s", file,
           other_file);
    for (hsize_t i = 0; i < count; i++) {
        char name[64] = "";
        H5Lget_name_by_idx(id, ".", H5_INDEX_NAME, H5_ITER_INC, i, name, sizeof name, H5P_DEFAULT);
        const char *path = test_text("%s/%s", group, name);
        struct test_dataset a = dataset_load(file, path);
        struct test_dataset b = dataset_load(other_file, path);
        assert_string_equal(dataset_extents(a), dataset_extents(b));
        expect(memcmp((const char *)a.values, (const char *)b.values, a.count * sizeof(double)) ==
                   0,
               "%s differs between %s and %s", path, file, other_file);
    }
    H5Oclose(other_id);
    H5Oclose(id);
}
