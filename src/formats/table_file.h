/* A table that an option names: a text file, or an array of one or two axes in any format. */
#ifndef SLABCORR_FORMATS_TABLE_FILE_H
#define SLABCORR_FORMATS_TABLE_FILE_H

#include "base/number_table.h"
#include "io/input_log.h"

/* An array of one axis is a column. Release the table after an error too. */
struct error *table_load(const char *name, struct input_log *log, struct number_table *table);

#endif
