#include <stdlib.h>
#include <string.h>

#include "tools/export/table.h"

enum { WINDOW_ITEMS = 4096 };

static struct error *find_value(const struct table *table, struct column *column, size_t row,
                                double *value)
{
    struct pacing pacing = column->pacing;
    size_t item = row / pacing.rows_each % pacing.period;
    if (pacing.group_rows)
        item += row / pacing.group_rows * pacing.period;
    *value = (double)item;
    if (!column->dataset.name)
        return NULL;
    if (item < column->first || item >= column->first + column->count) {
        size_t items = column->dataset.value_count / column->item_values;
        column->first = item;
        column->count = item < items ? size_min(WINDOW_ITEMS, items - item) : 1;
        if (!column->window)
            column->window = calloc(WINDOW_ITEMS * column->item_values, sizeof *column->window);
        if (!column->window)
            return error_out_of_memory();
        struct error *error =
            result_reader_read(table->reader, &column->dataset, column->item_values, column->first,
                               column->count, column->window);
        if (error)
            return error;
    }
    *value = column->window[(item - column->first) * column->item_values + column->component];
    return NULL;
}

static void write_value(FILE *stream, double value, bool is_integer)
{
    if (isnan(value))
        return;
    char text[32];
    /* Nine digits identify a float32. */
    snprintf(text, sizeof text, "%.*g", is_integer ? 20 : 9, value);
    fputs(text, stream);
    /* Or pandas would take a column of whole measures for integers. */
    if (!is_integer && !strpbrk(text, ".en"))
        fputs(".0", stream);
}

struct error *table_write_csv(struct table *table, FILE *stream)
{
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%c", table->columns[i].name, i + 1 < count ? ',' : '\n');
    for (size_t row = 0; row < table->rows && !ferror(stream); row++) {
        double values[MAX_COLUMNS] = {0};
        bool is_kept = true;
        for (size_t i = 0; is_kept && i < count; i++) {
            struct error *error = find_value(table, &table->columns[i], row, &values[i]);
            if (error)
                return error;
            is_kept = !table->columns[i].is_required || !isnan(values[i]);
        }
        for (size_t i = 0; is_kept && i < count; i++) {
            write_value(stream, values[i], table->columns[i].is_integer);
            fputc(i + 1 < count ? ',' : '\n', stream);
        }
    }
    return NULL;
}
