#include "cli/execute.h"

#include "base/host.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/report.h"
#include "engine/mpi/ranks.h"

static void guard_phase(enum run_phase phase)
{
    if (phase == PHASE_WRITING)
        interrupt_catch();
    else
        interrupt_defer_all();
}

/* The console comes first, since the observer takes this for one. */
struct execution {
    struct console console;
    const slabcorr_job *job;
};

static struct error *conclude(void *context, const struct run_report *report, struct error *error)
{
    struct execution *own = context;
    interrupt_release();
    console_clear(&own->console);
    console_start(&own->console, stderr, own->console.quiet);
    if (error || ranks_self().index > 0)
        return error;
    if (own->job->measure_resident)
        return report_write_rates(stdout, report);
    if (!own->console.quiet)
        report_write_summary(stderr, own->job->request.analysis->name, report);
    return NULL;
}

struct error *execute(slabcorr_job *job)
{
    struct execution own = {.job = job};
    console_start(&own.console, stderr, job->request.run.quiet || ranks_self().index > 0);
    job->is_read = true;
    job->observer = console_observer(&own.console);
    job->observer.enter_phase = guard_phase;
    job->conclude = conclude;
    job->cancel = interrupt_flag();
    job->standard_output = stdout;
    if (job->request.each)
        host_keep_freed_memory();
    return error_from_public(slabcorr_run(NULL, job, NULL));
}
