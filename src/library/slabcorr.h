/* slabcorr: cross-correlates image stacks on every GPU of a machine, or on its CPU.
 *
 * A function that can fail returns an error, or NULL if it succeeded; what it was to give is NULL
 * after an error. Functions that free take NULL too. The library never exits, prints, or changes a
 * signal handler or a limit. Any thread may call it, but a job is for one thread at a time. */
#ifndef SLABCORR_H
#define SLABCORR_H

#include <dlpack/dlpack.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct slabcorr_error slabcorr_error;
typedef struct slabcorr_session slabcorr_session;
typedef struct slabcorr_job slabcorr_job;
typedef struct slabcorr_result slabcorr_result;

/* As in "0.1.0". */
const char *slabcorr_version(void);

/* JSON: a list of the analyses, each with its "name", "purpose" and "options". An option has its
 * "name", "help", the form of its "value" (null for a switch), its "default" (null if it is
 * required), and whether it "takes_array". The text lasts; it is NULL if memory ran out. */
const char *slabcorr_analyses(void);

/* The program's exit statuses. */
enum {
    SLABCORR_FAILED = 1,  /* the run went wrong: a disk, a device, damaged data */
    SLABCORR_REFUSED = 2, /* the request was wrong: an option, an input */
    SLABCORR_CANCELLED = 130
};

int slabcorr_error_status(const slabcorr_error *error);
const char *slabcorr_error_message(const slabcorr_error *error);
void slabcorr_error_free(slabcorr_error *error);

/* A session owns the devices and their buffers. Its first job starts them, and later jobs on the
 * same devices find them ready. */
slabcorr_error *slabcorr_session_new(slabcorr_session **session);
void slabcorr_session_free(slabcorr_session *session);

/* A job is an analysis, such as "match", with its options. It runs once. */
slabcorr_error *slabcorr_job_new(const char *analysis, slabcorr_job **job);
void slabcorr_job_free(slabcorr_job *job);

/* `option` is a long name without its dashes, and `value` the command line's text; "true" or
 * "false" for a switch. The last value counts, but those of "input" add up. Values are checked
 * when the job runs. */
slabcorr_error *slabcorr_job_set(slabcorr_job *job, const char *option, const char *value);

/* Gives "input", or an option that names an image or a table, an array instead of a file. It may
 * have any strides, and lie on the host or on a CUDA GPU. The tensor is copied, but not its
 * elements: they must stay as they are until the run returns, and are never written. */
slabcorr_error *slabcorr_job_set_array(slabcorr_job *job, const char *option,
                                       const DLTensor *array);

/* Callbacks come from any of the run's threads, one at a time, and hold the run up. They may call
 * only slabcorr_job_cancel here.
 *
 * `done` of `total` is within a pass. Passes count from 0, and on through the inputs of "each". It
 * comes at the end of each pass, and between at most 20 times a second. Anything but 0 cancels the
 * job. */
typedef int slabcorr_progress(void *context, int pass, size_t done, size_t total);
typedef void slabcorr_warning(void *context, const char *text);

/* Either may be NULL. */
void slabcorr_job_watch(slabcorr_job *job, slabcorr_progress *progress, slabcorr_warning *warning,
                        void *context);

/* From any thread or a signal handler. The run stops after the batches that are under way. */
void slabcorr_job_cancel(slabcorr_job *job);

/* A process runs one job at a time, so this may wait for another thread's. It may change the
 * calling thread's current CUDA device. With no session, the devices start for this job alone.
 *
 * A file is written if the job has an "output", or if `result` is NULL; an input array then needs
 * one. */
slabcorr_error *slabcorr_run(slabcorr_session *session, slabcorr_job *job,
                             slabcorr_result **result);

/* Reads all of FILE, or of FILE:/group. */
slabcorr_error *slabcorr_result_open(const char *name, slabcorr_result **result);
void slabcorr_result_free(slabcorr_result *result);

/* What these three give lasts as long as the result, and is NULL if there is no such array. */
const char *slabcorr_result_name(const slabcorr_result *result, size_t index);

/* It is dense, in row-major order and on the host. Its elements may be changed. */
const DLTensor *slabcorr_result_array(const slabcorr_result *result, const char *name);

/* A JSON object: the attributes of an array, or for NULL those of the result itself. */
const char *slabcorr_result_attributes(const slabcorr_result *result, const char *name);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
