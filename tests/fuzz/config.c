/* The input is the file of `slabcorr run FILE`. */
#include "base/text_file.h"
#include "fuzz.h"
#include "options/config_apply.h"
#include "repeat.h"

static void apply(const struct config *config, const struct analysis *analysis)
{
    static char *const words[] = {"slabcorr", NULL};
    struct request request = {0};
    require_success(request_begin(&request, analysis));
    struct arguments none = {0, words + 1, words};
    if (!stopped_with(STATUS_REFUSED, request_read(&request, none, config)))
        require_repeatable(&request);
    request_release(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = NULL;
    struct config config = {0};
    const struct analysis *analysis = NULL;
    struct error *error = text_file_decode(data, size, &text);
    if (!error) {
        require(!strchr(text, '\r'));
        /* Decoding leaves spare room, which would hide a read past the end. */
        char *exact = strdup(text);
        require(exact);
        error = config_parse(&config, "jobs/job.ini", exact);
        free(exact);
    }
    if (!error)
        error = config_find_analysis(&config, &analysis);
    if (!stopped_with(STATUS_REFUSED, error))
        apply(&config, analysis);
    config_release(&config);
    free(text);
    return INPUT_TAKEN;
}
