/* Each command takes the words after its name. */
#ifndef SLABCORR_CLI_COMMANDS_H
#define SLABCORR_CLI_COMMANDS_H

#include "analysis/analysis.h"
#include "options/command_line.h"

struct command {
    const char *name;
    const char *usage;
    const char *purpose;
    struct error *(*main)(const struct command *command, struct arguments arguments);
};

struct error *analysis_main(const struct analysis *analysis, struct arguments arguments);

extern const struct command run_command, bench_command, inspect_command, devices_command,
    import_command, plot_command, export_command, demo_command;

/* Prints the help if that was asked for, and otherwise fills in `settings` from `table`. Release
 * the set, whose texts the settings point to, after an error too. */
struct error *command_read_options(const struct command *command, struct arguments arguments,
                                   const struct option_spec *table, void *settings,
                                   struct option_set *set, bool *helped);

/* Finds the command or analysis that the first word names, and runs it. */
struct error *dispatch(struct arguments arguments);

#endif
