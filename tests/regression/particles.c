#include "regression/particles.h"

#include <stdio.h>

const double listed_angles[LISTED_ROTATIONS][3] = {
    {40, 65, -110}, {-130, 140, 25}, {10, 100, 171}, {-40, -65, 110}, {0, 0, -40}};

static const double atoms[][3] = {{0, 0, 0}, {4, 0, 0}, {0, -3, 2}, {-2.5, 2, -2}, {1, 3.5, 1.5}};

static void turn_in_plane(double degrees, double *from, double *to)
{
    double cosine = cos(degrees * M_PI / 180), sine = sin(degrees * M_PI / 180), old = *from;
    *from = cosine * old - sine * *to;
    *to = sine * old + cosine * *to;
}

void turn_by_angles(const double *angles, double *vector)
{
    turn_in_plane(angles[2], &vector[0], &vector[1]);
    turn_in_plane(angles[1], &vector[2], &vector[0]);
    turn_in_plane(angles[0], &vector[0], &vector[1]);
}

static void draw_particle(double *values, struct shape shape, const double *centre,
                          const double *angles, size_t atom_count, double height)
{
    bool is_flat = shape.size[AXIS_Z] == 1;
    const double back[] = {-angles[2], is_flat ? 0 : -angles[1], is_flat ? 0 : -angles[0]};
    for (size_t i = 0; i < atom_count; i++) {
        double at[] = {atoms[i][0], atoms[i][1], is_flat ? 0 : atoms[i][2]};
        turn_by_angles(back, at);
        add_spot(values, shape, (double[]){centre[0] + at[2], centre[1] + at[1], centre[2] + at[0]},
                 1.1, height * (2 - 0.25 * (double)i));
    }
}

struct particle_scene particle_scene_make(int axis_count, size_t frames, double noise)
{
    struct random random = test_random(77);
    struct shape shape = {{axis_count == 3 ? 24 : 1, 24, 64}};
    struct particle_scene scene = {
        axis_count, dataset_make(test_text("%zux%s24x64", frames, axis_count == 3 ? "24x" : ""))};
    for (int i = 0; i < PARTICLE_COUNT; i++) {
        for (int axis = AXIS_COUNT - axis_count; axis < AXIS_COUNT; axis++)
            scene.centres[i][axis] =
                (axis == AXIS_X ? 20 * i : 0) + 11 + 2 * random_uniform(&random);
        draw_particle(scene.images.values, shape, scene.centres[i], listed_angles[i],
                      ARRAY_LENGTH(atoms), 3);
    }
    for (size_t i = scene.images.count; i-- > 0;)
        scene.images.values[i] =
            scene.images.values[i % shape_volume(shape)] + noise * random_normal(&random);
    return scene;
}

void particle_scene_store(struct particle_scene scene)
{
    bool is_volume = scene.axis_count == 3;
    const char *box = is_volume ? "16x16x16" : "16x16";
    const double centre[] = {is_volume ? 7.5 : 0, 7.5, 7.5};
    struct shape shape = {{is_volume ? PARTICLE_SIDE : 1, PARTICLE_SIDE, PARTICLE_SIDE}};
    struct test_dataset bank = dataset_make(test_text("3x%s", box)), pattern = dataset_make(box);
    struct test_dataset angles = dataset_make(is_volume ? "5x3" : "5");
    for (size_t i = 0; i < 3; i++)
        draw_particle(bank.values + i * pattern.count, shape, centre, (double[3]){0},
                      i ? ARRAY_LENGTH(atoms) : 2, 1);
    pattern.values = bank.values + pattern.count;
    for (size_t i = 0; i < angles.count; i++)
        angles.values[i] = is_volume ? listed_angles[i / 3][i % 3] : listed_angles[i][2];
    remove("in.h5");
    dataset_store("in.h5", "images", scene.images, H5T_NATIVE_FLOAT);
    dataset_store("in.h5", "template", pattern, H5T_NATIVE_DOUBLE);
    dataset_store("in.h5", "bank", bank, H5T_NATIVE_DOUBLE);
    dataset_store("in.h5", "angles", angles, H5T_NATIVE_DOUBLE);
}

const char *particle_job(int axis_count)
{
    return test_text("match in.h5:/images --axes t%syx --peaks 3 --min-distance 8",
                     axis_count == 3 ? "z" : "");
}

size_t nearest_peak(const struct particle_scene *scene, int particle, double *distance)
{
    const double *position = match_values("position");
    size_t nearest = 0;
    *distance = INFINITY;
    for (size_t rank = 0; rank < PARTICLE_COUNT; rank++) {
        double squares = 0;
        for (int axis = AXIS_COUNT - scene->axis_count; axis < AXIS_COUNT; axis++)
            squares += pow(*position++ - scene->centres[particle][axis], 2);
        nearest = sqrt(squares) < *distance ? rank : nearest;
        *distance = fmin(*distance, sqrt(squares));
    }
    return nearest;
}

const double *match_values(const char *name)
{
    return dataset_load("out.h5", test_text("/match/%s", name)).values;
}
