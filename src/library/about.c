/* What the library says of itself, and of an error. */
#include <pthread.h>

#include "base/to_json.h"
#include "config.h"
#include "library/job.h"

_Static_assert((int)SLABCORR_FAILED == STATUS_FAILED && (int)SLABCORR_REFUSED == STATUS_REFUSED &&
                   SLABCORR_CANCELLED == STATUS_SIGNAL_BASE + SIGINT,
               "the statuses are the program's");

const char *slabcorr_version(void)
{
    return PACKAGE_VERSION;
}

static json_t *analysis_to_json(const struct analysis *analysis)
{
    struct request request = {0};
    struct error *error = request_begin(&request, analysis);
    json_t *options = error ? NULL : json_array();
    for (size_t i = 0; i < request.options.count; i++) {
        const struct option_spec *spec = request.options.settings[i].spec;
        options = with_element(options,
                               json_pack("{ss ss ss? ss? sb}", "name", spec->name, "help",
                                         spec->help, "value", spec->value_name, "default",
                                         spec->initial, "takes_array", option_takes_array(spec)));
    }
    request_release(&request);
    error_free(error);
    return json_pack("{ss ss so}", "name", analysis->name, "purpose", analysis->purpose, "options",
                     options);
}

static char *description;

static void describe_analyses(void)
{
    json_t *list = json_array();
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
        list = with_element(list, analysis_to_json(*analysis));
    description = json_dumps(list, JSON_COMPACT);
    json_decref(list);
}

const char *slabcorr_analyses(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_analyses);
    return description;
}

int slabcorr_error_status(const slabcorr_error *error)
{
    return ((const struct error *)error)->status;
}

const char *slabcorr_error_message(const slabcorr_error *error)
{
    return ((const struct error *)error)->message;
}

void slabcorr_error_free(slabcorr_error *error)
{
    error_free(error_from_public(error));
}
