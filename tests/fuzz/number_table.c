/* What is read as a table, written out plainly, reads as the same. */
#include "base/number_table.h"

#include <math.h>

#include "fuzz.h"

static void require_round_trip(const struct number_table *table)
{
    char *text = NULL;
    size_t size = 0, count = table->rows * table->columns;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; i < count; i++)
        require(isfinite(table->values[i]) || isnan(table->values[i % table->columns]));
    for (size_t i = 0; i < count; i++) {
        table->values[i] = isnan(table->values[i]) ? 0 : table->values[i];
        fprintf(stream, "%.17g%c", table->values[i], (i + 1) % table->columns ? ' ' : '\n');
    }
    fclose(stream);
    struct number_table again = {0};
    require_success(number_table_parse(text, &again));
    require(again.rows == table->rows && again.columns == table->columns);
    require(memcmp(again.values, table->values, count * sizeof(double)) == 0);
    number_table_release(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = take_text(&(struct fuzz_input){data, size});
    struct number_table table = {0};
    struct error *error = number_table_parse(text, &table);
    if (!error) {
        require(table.columns > 0 &&
                (table.names.count == 0 || table.names.count == table.columns));
        require_round_trip(&table);
    }
    error_free(error);
    number_table_release(&table);
    free(text);
    return INPUT_TAKEN;
}
