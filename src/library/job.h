/* What the program sees of a job, beyond slabcorr.h. */
#ifndef SLABCORR_LIBRARY_JOB_H
#define SLABCORR_LIBRARY_JOB_H

#include "library/slabcorr.h"
#include "library/trace.h"
#include "options/request.h"

struct slabcorr_job {
    struct request request;
    bool is_read; /* the request, from a command line or at the start of the run */
    bool has_run;
    struct name_list array_names;
    struct named_array *arrays; /* one for each of those */

    struct observer observer;
    const atomic_int *cancel;
    bool measure_resident;
    FILE *standard_output; /* or NULL */

    /* Optional: gets the observer's context and the outcome of each input, and passes that on. */
    struct error *(*conclude)(void *context, const struct run_report *report, struct error *error);

    /* What the observer and the flag lead to, unless the program has set its own. */
    slabcorr_progress *progress;
    slabcorr_warning *warning;
    void *context;
    double reports_at;
    int earlier_passes, passes; /* of the inputs before this one, and with it */
    atomic_int own_cancel;
};

/* The public type is only another name for the private one. */
static inline slabcorr_error *error_to_public(struct error *error)
{
    return (slabcorr_error *)error;
}

static inline struct error *error_from_public(slabcorr_error *error)
{
    return (struct error *)error;
}

/* The request as it now is, on the engine. `result` may be NULL. Release the report after an error
 * too. */
struct error *job_run_input(slabcorr_job *job, struct session *session, struct trace *trace,
                            struct memory_result *result, struct run_report *report);

#endif
