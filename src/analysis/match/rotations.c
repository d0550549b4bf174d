#include "analysis/match/rotations.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

/* A finer step gives too many rotations in space, whatever the symmetry. */
#define LEAST_STEP 0.2

/* Fewer small angles may well be meant as degrees. */
enum { MANY_ANGLES = 20 };

static struct error *allocate(struct rotations *rotations, double count)
{
    if (count > LIMIT_ROTATIONS)
        return error_refused("it has more than %d rotations", LIMIT_ROTATIONS);
    rotations->count = (size_t)count;
    rotations->angles = calloc(rotations->count, sizeof *rotations->angles);
    return rotations->angles ? NULL : error_out_of_memory();
}

static struct error *take_steps(double step, struct symmetry symmetry, int axis_count,
                                struct rotations *rotations)
{
    if (axis_count == 3) {
        struct error *error = allocate(
            rotations, step < LEAST_STEP ? INFINITY : (double)rotation_grid(step, symmetry, NULL));
        if (!error)
            rotation_grid(step, symmetry, rotations->angles);
        return error;
    }
    double span = 360.0 / symmetry.order;
    struct error *error = allocate(rotations, fmax(ceil(span / step * (1 - 1e-12)), 1));
    for (size_t i = 0; !error && i < rotations->count; i++)
        rotations->angles[i][ANGLE_PSI] = (float)(span * (double)i / (double)rotations->count);
    return error;
}

static const char *const angle_names[ANGLE_COUNT] = {"rot", "tilt", "psi"};

/* The one column whose name has the word, such as _rlnAngleTilt; SIZE_MAX if there is none. */
static size_t column_named(const struct number_table *table, const char *word)
{
    size_t found = 0, column = SIZE_MAX;
    for (size_t i = 0; i < table->names.count; i++)
        if (strcasestr(table->names.names[i], word)) {
            found++;
            column = i;
        }
    return found == 1 ? column : SIZE_MAX;
}

/* By their names if the table has them all, and else by their order. */
static struct error *find_columns(const struct number_table *table, int first, size_t *columns)
{
    bool are_named = true;
    for (int i = first; i < ANGLE_COUNT; i++) {
        columns[i] = column_named(table, angle_names[i]);
        are_named = are_named && columns[i] != SIZE_MAX;
    }
    if (are_named && (first == 0 || column_named(table, "tilt") == SIZE_MAX))
        return NULL;
    for (int i = first; i < ANGLE_COUNT; i++)
        columns[i] = (size_t)(i - first);
    return table->columns == (size_t)(ANGLE_COUNT - first)
               ? NULL
               : error_refused("its rows have %zu number%s, but %s", table->columns,
                               table->columns == 1 ? "" : "s",
                               first ? "images need psi alone; for volumes, give --axes, as in tzyx"
                                     : "volumes need three: rot, tilt and psi");
}

/* A header may have units, notes or a line for each name, and so not fit the columns. */
static void heed_header(const struct number_table *table, const char *list,
                        struct warnings *warnings, size_t *columns)
{
    size_t last[ANGLE_COUNT] = {0};
    for (int i = 0; i < ANGLE_COUNT; i++)
        for (size_t word = 0; word < table->words.count; word++)
            last[i] = strcasestr(table->words.names[word], angle_names[i]) ? word + 1 : last[i];
    if (!last[0] || !last[1] || !last[2] || last[0] == last[1] || last[1] == last[2] ||
        last[0] == last[2] || (last[0] < last[1] && last[1] < last[2]))
        return;
    for (int i = 0; i < ANGLE_COUNT; i++)
        columns[i] = (size_t)(last[0] < last[i]) + (last[1] < last[i]) + (last[2] < last[i]);
    warnings_add(warnings,
                 "by the words at the top of %s, its columns %zu, %zu and %zu are taken for rot, "
                 "tilt and psi",
                 list, columns[0] + 1, columns[1] + 1, columns[2] + 1);
}

static struct error *take_list(const char *name, const struct analysis_input *input,
                               struct rotations *rotations)
{
    struct number_table table = {0};
    int first = input->frame.axis_count == 3 ? ANGLE_ROT : ANGLE_PSI;
    size_t columns[ANGLE_COUNT];
    struct error *error = input->load_table(input->context, name, &table);
    if (!error)
        error = find_columns(&table, first, columns);
    if (!error && table.columns == ANGLE_COUNT && first == ANGLE_ROT &&
        column_named(&table, "psi") == SIZE_MAX)
        heed_header(&table, name, input->warnings, columns);
    if (!error)
        error = allocate(rotations, (double)table.rows);
    double largest = 0;
    for (size_t row = 0; !error && row < table.rows; row++)
        for (int i = first; !error && i < ANGLE_COUNT; i++) {
            double angle = table.values[row * table.columns + columns[i]];
            if (fabs(angle) <= 3600)
                rotations->angles[row][i] = (float)angle;
            else
                error =
                    error_refused("row %zu has %g, which is no angle in degrees", row + 1, angle);
            largest = fmax(largest, fabs(angle));
        }
    if (!error && table.rows >= MANY_ANGLES && largest > 3 && largest < 2 * M_PI + 1e-3)
        warnings_add(
            input->warnings,
            "no angle in %s is above %.2f, as if they were radians, but --rotations takes degrees",
            name, largest);
    number_table_release(&table);
    return error;
}

struct error *rotations_make(struct rotation_choice choice, struct symmetry symmetry,
                             const struct analysis_input *input, struct rotations *rotations)
{
    bool is_plane = symmetry.family == 'C';
    if (choice.step == 0 && (!is_plane || symmetry.order > 1))
        return error_refused("--symmetry needs --rotations STEP%s",
                             choice.list ? "; a list is tried as it is" : "");
    if (!is_plane && input->frame.axis_count == 2)
        return error_refused(
            "--symmetry must be Cn for images; for volumes, give --axes, as in tzyx");
    if (choice.list)
        return error_add_context(take_list(choice.list, input, rotations), "--rotations");
    return choice.step > 0 ? error_add_context(take_steps(choice.step, symmetry,
                                                          input->frame.axis_count, rotations),
                                               "--rotations %g", choice.step)
                           : allocate(rotations, 1);
}
