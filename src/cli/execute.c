#include "cli/execute.h"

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

struct error *execute_job(const struct request *request, struct session *session, bool bench,
                          struct trace *trace, struct run_report *report)
{
    struct console console;
    bool reports = ranks_self().index == 0;
    console_start(&console, stderr, request->run.quiet || !reports);
    struct job job = {
        .analysis = request->analysis,
        .analysis_settings = request->analysis_settings,
        .settings = &request->run,
        .command = request->command,
        .write_config = request_write_config,
        .config_context = request,
        .choices = request->choices,
        .observer = console_observer(&console),
        .measure_resident = bench,
        .cancel = interrupt_flag(),
    };
    job.observer.enter_phase = guard_phase;
    if (reports && trace->path) {
        job.observer.trace = trace_batch;
        job.observer.trace_context = trace;
    }
    struct error *error = engine_run(session, &job, report);
    interrupt_release();
    console_clear(&console);
    if (!error && reports && !request->run.quiet && !bench)
        report_write_summary(stderr, &job, report);
    return error || !reports || !bench ? error : report_write_rates(stdout, report);
}

struct error *execute(const struct request *request, bool bench)
{
    struct trace trace = {request->run.trace};
    struct run_report report;
    struct error *error = execute_job(request, NULL, bench, &trace, &report);
    if (!error && ranks_self().index == 0 && request->run.stats)
        error = report_write_stats(request->run.stats, &report);
    run_report_release(&report);
    return error_first(error, trace_close(&trace));
}
