/* An analysis and its settings, from the command line and a config. */
#ifndef SLABCORR_OPTIONS_REQUEST_H
#define SLABCORR_OPTIONS_REQUEST_H

#include "engine/job.h"
#include "options/command_line.h"
#include "options/config_parse.h"

/* It starts zeroed, and must not move once it is begun. Release it after an error too. */
struct request {
    const struct analysis *analysis;
    void *analysis_settings;
    struct run_settings run;
    bool each, print_config;
    const char *config_path;
    struct option_set options;
    bool may_stay_in_memory; /* so there is no default output */
    bool has_default_output;
    char *command, *choices; /* as the result records them */
};

struct error *request_begin(struct request *request, const struct analysis *analysis);

/* The command line wins over `config`, which may be NULL. With print_config set afterwards, the
 * request may be incomplete. */
struct error *request_read(struct request *request, struct arguments arguments,
                           const struct config *config);

/* NAME.ANALYSIS.h5, to free; NULL if memory ran out. */
char *request_result_name(const struct request *request, const char *input);

/* Makes it the request for one of its inputs. */
struct error *request_narrow(struct request *request, const char *input, const char *output);

/* For a job, whose config_context is the request. */
struct error *request_write_config(const void *context, const struct input_log *inputs,
                                   const struct settled_options *settled, char **config);
void request_release(struct request *request);

#endif
