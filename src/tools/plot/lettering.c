#include "tools/plot/lettering.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *lettering_clean(const char *text)
{
    char *clean = calloc(strlen(text) + 1, sizeof REPLACEMENT_CHARACTER);
    for (char *end = clean; clean && *text;) {
        int length = displayable_length(text);
        end = length ? mempcpy(end, text, (size_t)length) : stpcpy(end, REPLACEMENT_CHARACTER);
        text += int_max(utf8_length(text), 1);
    }
    return clean;
}

void lettering_write_svg(FILE *stream, struct spot at, struct lettering style, const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    fprintf(stream,
            "<text x=\"%.2f\" y=\"%.2f\" font-family=\"" LETTERING_FONT
            ", Helvetica, Arial, sans-serif\" font-size=\"%.3g\" fill=\"#%06x\" text-anchor=\"%s\"",
            at.x, at.y, style.size, (unsigned)style.colour, anchors[style.anchor]);
    if (style.is_bold)
        fputs(" font-weight=\"bold\"", stream);
    if (style.runs_upwards)
        fprintf(stream, " transform=\"rotate(-90 %.2f %.2f)\"", at.x, at.y);
    fputc('>', stream);
    xml_write_text(stream, text);
    fputs("</text>\n", stream);
}
