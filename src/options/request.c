#include "options/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "io/locator.h"
#include "options/choices.h"
#include "options/config_apply.h"
#include "options/config_write.h"
#include "options/run_options.h"

static const struct option_spec each_options[] = {
    {"each", NULL, "false", parse_switch, offsetof(struct request, each), .role = ROLE_ONE_RUN,
     .help = "Give every INPUT its own result, NAME.ANALYSIS.h5 in the folder -o. One that fails "
             "does not stop the rest"},
    {0},
};

static const struct option_spec config_options[] = {
    {"config", "FILE", "none", parse_text, offsetof(struct request, config_path),
     .role = ROLE_COMMAND_LINE,
     .help = "An INI file in which every long option is a key. The command line wins"},
    {"print-config", NULL, "false", parse_switch, offsetof(struct request, print_config),
     .role = ROLE_COMMAND_LINE,
     .help = "Instead of running, print these settings as a commented config"},
    {0},
};

struct error *request_begin(struct request *request, const struct analysis *analysis)
{
    request->analysis = analysis;
    request->analysis_settings = calloc(1, analysis->settings_bytes);
    if (!request->analysis_settings)
        return error_out_of_memory();
    struct option_set *set = &request->options;
    set->command = analysis->name;
    option_set_add(set, "Analysis", analysis->options, request->analysis_settings);
    option_set_add(set, "Input", input_options, &request->run);
    option_set_add(set, "Output", output_options, &request->run);
    option_set_add(set, "Many inputs", each_options, request);
    option_set_add(set, "Machine", machine_options, &request->run);
    option_set_add(set, "Config", config_options, request);
    return NULL;
}

static struct error *apply_named_config(struct request *request, bool has_config)
{
    const char *path = setting_text(option_set_find(&request->options, "config"));
    if (!is_not_keyword(path))
        return NULL;
    if (has_config)
        return error_refused("run takes one config, so it has no use for --config");
    struct config config;
    struct error *error = config_load(&config, path);
    if (!error)
        error = config_apply(&config, request->analysis, &request->options);
    config_release(&config);
    return error;
}

/* A series is called after its folder, whose dots start no suffix. A store's do. */
char *request_result_name(const struct request *request, const char *input)
{
    struct short_text suffix = format_short(".%s.h5", request->analysis->name);
    struct locator locator = {0};
    char *first = strndup(input, strcspn(input, "\n")), *name = NULL;
    struct error *error = first ? locator_parse(first, &locator) : error_out_of_memory();
    bool is_series = !error && (name_is_list(input) || is_glob(locator.file));
    if (is_series || (!error && is_folder(locator.file))) {
        char *given = is_series ? path_folder(locator.file) : strdup(locator.file);
        char *folder = given ? path_last_part(given) : NULL;
        if (folder)
            name = path_has_suffix(folder, ".zarr") ? path_renamed_here(folder, suffix.text)
                                                    : text_format("%s%s", folder, suffix.text);
        free(folder);
        free(given);
    } else if (!error) {
        name = path_renamed_here(locator.file, suffix.text);
    }
    locator_release(&locator);
    error_free(error);
    free(first);
    return name;
}

static struct error *give_output(struct request *request, char *text)
{
    struct setting *output = option_set_find(&request->options, "output");
    struct error *error = setting_give(output, text, strdup("--output"));
    request->run.output = output->text;
    return error;
}

struct error *request_narrow(struct request *request, const char *input, const char *output)
{
    struct setting *setting = option_set_find(&request->options, "input");
    struct error *error = setting_give(setting, strdup(input), strdup(input));
    request->run.input = setting->text;
    free(request->choices);
    request->choices = NULL;
    if (!error)
        error = give_output(request, strdup(output));
    return error ? error : choices_text(&request->options, &request->choices);
}

struct error *request_write_config(const void *context, const struct input_log *inputs,
                                   const struct settled_options *settled, char **config)
{
    const struct request *request = context;
    size_t size = 0;
    FILE *stream = open_memstream(config, &size);
    if (!stream)
        return error_out_of_memory();
    struct error *error = config_write(stream, request->analysis, &request->options,
                                       &(struct config_outcome){inputs, settled});
    return fclose(stream) == 0 ? error : error_first(error, error_out_of_memory());
}

struct error *request_read(struct request *request, struct arguments arguments,
                           const struct config *config)
{
    struct option_set *set = &request->options;
    struct error *error = command_line_read(set, arguments);
    if (!error)
        error = apply_named_config(request, config != NULL);
    if (!error && config)
        error = config_apply(config, request->analysis, set);
    if (!error)
        error = option_set_parse(set);
    if (error || request->print_config)
        return error;
    error = option_set_require(set);
    request->has_default_output = !request->run.output;
    if (!error && request->has_default_output && !request->each && !request->may_stay_in_memory)
        error = give_output(request, request_result_name(request, request->run.input));
    if (!error)
        error = choices_text(set, &request->choices);
    request->command = command_line_text(arguments.whole);
    return error || request->command ? error : error_out_of_memory();
}

void request_release(struct request *request)
{
    option_set_release(&request->options);
    free(request->analysis_settings);
    free(request->command);
    free(request->choices);
}
