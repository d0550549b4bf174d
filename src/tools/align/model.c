#include "tools/align/tools.h"

struct error *read_model(const struct result_reader *reader, enum model *model)
{
    struct result_dataset dataset;
    double number = MODEL_TRANSLATION;
    struct error *error = NULL;
    if (result_reader_has(reader, "model")) {
        error = result_reader_describe(reader, "model", &dataset);
        if (!error)
            error = result_reader_read(reader, &dataset, 1, 0, 1, &number);
    }
    *model =
        number >= MODEL_RIGID && number <= MODEL_NONRIGID ? (enum model)number : MODEL_TRANSLATION;
    return error;
}
