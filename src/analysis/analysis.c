#include "analysis/analysis.h"

#include "analysis/match/match.h"

const struct analysis *const analyses[] = {&match_analysis, NULL};

const struct analysis *analysis_named(const char *name)
{
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
        if (is_word(name, (*analysis)->name))
            return *analysis;
    return NULL;
}
