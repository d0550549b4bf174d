#include "base/topology.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/scan.h"

const char *topology_root = "/sys";

enum { LINE_BYTES = 4096 };

static void read_line(const char *folder, const char *name, const char *file, char *line)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%s/%s", topology_root, folder, name, file);
    FILE *stream = fopen(path, "r");
    if (!stream || !fgets(line, LINE_BYTES, stream))
        line[0] = '\0';
    if (stream)
        fclose(stream);
}

/* From a list such as 0-15,32-47. */
static cpu_set_t parse_list(const char *cursor)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (size_t first = 0; read_count(&cursor, &first); cursor += *cursor == ',') {
        size_t last = first;
        cursor += *cursor == '-';
        read_count(&cursor, &last);
        for (size_t member = first; member <= last && member < CPU_SETSIZE; member++)
            CPU_SET(member, &set);
    }
    return set;
}

int topology_node_of(const char *bus_id)
{
    char name[32] = "";
    for (size_t i = 0; bus_id[i] && i + 1 < sizeof name; i++)
        name[i] = (char)tolower((unsigned char)bus_id[i]);
    char line[LINE_BYTES];
    read_line("bus/pci/devices/", name, "numa_node", line);
    const char *cursor = line;
    size_t node = 0;
    return read_count(&cursor, &node) && node < INT_MAX ? (int)node : NO_NODE;
}

cpu_set_t topology_processors_of(int node)
{
    char name[16];
    char line[LINE_BYTES];
    snprintf(name, sizeof name, "%d", node);
    read_line("devices/system/node/node", name, "cpulist", line);
    return parse_list(line);
}

int topology_node_count(void)
{
    char line[LINE_BYTES];
    read_line("devices/system/node", "", "online", line);
    cpu_set_t nodes = parse_list(line);
    return CPU_COUNT(&nodes) ? CPU_COUNT(&nodes) : 1;
}
