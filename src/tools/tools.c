#include "tools/tools.h"

#include <string.h>

#include "tools/align/tools.h"
#include "tools/correlogram/tools.h"
#include "tools/dynamics/tools.h"
#include "tools/flow/tools.h"
#include "tools/match/tools.h"

const struct analysis_tools analysis_tools[] = {
    {"match", &spots_scene, draw_match, describe_match, .write_star = write_match_star},
    {"align", &cells_scene, draw_align, describe_align},
    {"flow", &vortex_scene, draw_flow, describe_flow, flow_fields, .takes_quantity = true},
    {"correlogram", &textures_scene, draw_correlogram, describe_correlogram,
     .takes_relation = true},
    {"dynamics", &brownian_scene, draw_dynamics, describe_dynamics},
    {0},
};

const struct analysis_tools *analysis_tools_named(const char *analysis)
{
    for (const struct analysis_tools *tools = analysis_tools; tools->analysis; tools++)
        if (strcmp(analysis, tools->analysis) == 0)
            return tools;
    return NULL;
}

struct short_text analysis_tools_list(bool (*passes)(const struct analysis_tools *tools))
{
    struct short_text list = {""};
    for (const struct analysis_tools *tools = analysis_tools; tools->analysis; tools++)
        if (passes(tools))
            list = format_short("%s%s%s", list.text, *list.text ? " or " : "", tools->analysis);
    return list;
}
