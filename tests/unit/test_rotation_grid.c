/* The grids of rotations, as quaternions, against groups that are made from RELION's axes. */
#include "analysis/match/rotations.h"
#include "support/testing.h"

struct quaternion {
    double w, x, y, z;
};

static struct quaternion times(struct quaternion a, struct quaternion b)
{
    return (struct quaternion){a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
                               a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                               a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                               a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}

static struct quaternion about(double degrees, double x, double y, double z)
{
    double half = degrees * M_PI / 360, scale = sin(half) / sqrt(x * x + y * y + z * z);
    return (struct quaternion){cos(half), scale * x, scale * y, scale * z};
}

/* The cosine of half the angle between them. */
static double closeness(struct quaternion a, struct quaternion b)
{
    return fabs(a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z);
}

static size_t make_group(struct symmetry symmetry, struct quaternion *group)
{
    char family = symmetry.family;
    const struct quaternion generators[] = {
        about(360.0 / symmetry.order, 0, 0, 1),
        family == 'T'   ? about(180, 0, M_SQRT2, 1)
        : family == 'O' ? about(120, 1, 1, 1)
                        : about(family == 'C' ? 0 : 180, 1, 0, 0),
        about(family == 'I' ? 72 : 0, 1, 0, (1 + sqrt(5)) / 2),
    };
    size_t count = 1;
    group[0] = (struct quaternion){1};
    for (size_t i = 0; i < count * ARRAY_LENGTH(generators); i++) {
        group[count] =
            times(generators[i % ARRAY_LENGTH(generators)], group[i / ARRAY_LENGTH(generators)]);
        size_t same = 0;
        while (closeness(group[same], group[count]) < 1 - 1e-9)
            same++;
        count += same == count;
    }
    return count;
}

static void check_grid(struct symmetry symmetry, double step, size_t order)
{
    struct quaternion group[61];
    assert_int_equal(make_group(symmetry, group), order);
    size_t count = rotation_grid(step, symmetry, NULL);
    float(*angles)[ANGLE_COUNT] = test_memory(count, sizeof *angles);
    struct quaternion *tried = test_memory(count * order, sizeof *tried);
    assert_int_equal(rotation_grid(step, symmetry, angles), count);
    for (size_t i = 0; i < count * order; i++) {
        const float *own = angles[i / order];
        tried[i] = times(times(group[i % order], about(own[0], 0, 0, 1)),
                         times(about(own[1], 0, 1, 0), about(own[2], 0, 0, 1)));
    }
    struct random random = test_random(order);
    double least = cos(step * M_PI / 360);
    for (int draw = 0; draw < 1500; draw++) {
        struct quaternion any = {random_normal(&random), random_normal(&random),
                                 random_normal(&random), random_normal(&random)};
        double needed = least * sqrt(closeness(any, any));
        size_t i = 0;
        while (i < count * order && closeness(any, tried[i]) < needed)
            i++;
        expect(i < count * order, "%c%d by %g leaves a gap", symmetry.family, symmetry.order, step);
    }
}

static const struct {
    struct symmetry symmetry;
    size_t order;
} groups[] = {{{'C', 1}, 1},  {{'C', 5}, 5},  {{'D', 3}, 6},
              {{'T', 3}, 12}, {{'O', 4}, 24}, {{'I', 2}, 60}};

static void every_rotation_is_within_a_step(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(groups); i++) {
        check_grid(groups[i].symmetry, 14, groups[i].order);
        check_grid(groups[i].symmetry, 37, groups[i].order);
        check_grid(groups[i].symmetry, 170, groups[i].order);
    }
}

static void there_are_few(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(groups); i++)
        for (int step = 3; step <= (i ? 25 : 90); step++) {
            double count =
                (double)(rotation_grid(step, groups[i].symmetry, NULL) * groups[i].order);
            expect(count * pow(step, 3) <= (i ? 2e7 : 1.5e7), "group %zu by %d has %g", i, step,
                   count * pow(step, 3));
        }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_rotation_is_within_a_step),
    cmocka_unit_test(there_are_few),
};
SUITE(rotation_grid, tests, false);
