/* Finds the process's cgroup among the mounts, and reads the CPU quota of each group from the mount down to it. */
#include "core/node.h"

#include "core/sizes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct cgroup {
    int version;           /* 0 until it is found */
    char path[PATH_MAX];   /* in its hierarchy */
    char folder[PATH_MAX]; /* in the file system */
    size_t mount_length;   /* of the start of `folder` that is the mount point */
} cgroup;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Hands each line to `take`, until that returns true. */
static bool search_lines(const char *folder, const char *name, bool (*take)(char *line, cgroup *group), cgroup *group) {
    FILE *file = open_in(folder, name);
    if (!file)
        return false;
    char *line = NULL;
    size_t room = 0;
    bool found = false;
    while (!found && getline(&line, &room, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        found = take(line, group);
    }
    free(line);
    (void)fclose(file);
    return found;
}

static bool names_cpu(char *list) {
    while (list)
        if (strcmp(strsep(&list, ","), "cpu") == 0)
            return true;
    return false;
}

/* A line is ID:CONTROLLERS:PATH. Where both versions are mounted, version 1 has the controllers that it names. */
static bool take_membership(char *line, cgroup *group) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !names_cpu(controllers)))
        return false;
    group->version = *controllers ? 1 : 2;
    (void)snprintf(group->path, sizeof group->path, "%s", line);
    return group->version == 1;
}

/* The kernel spells spaces and backslashes in octal. */
static void unescape(char *text) {
    char *to = text;
    for (; *text; text++) {
        bool escaped = *text == '\\' && strspn(text + 1, "01234567") >= 3;
        *to++ = (char)(escaped ? (text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0') : *text);
        text += escaped ? 3 : 0;
    }
    *to = '\0';
}

/* Cuts a text at its spaces. False if it has fewer than `count` words. */
static bool split(char *text, int count, char **words) {
    for (int i = 0; i < count; i++)
        words[i] = strsep(&text, " ");
    return words[count - 1] != NULL;
}

/* A line is ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS. In a container ROOT is often the group itself. */
static bool take_mount(char *line, cgroup *group) {
    char *dash = strstr(line, " - "), *mount[5], *system[3];
    if (!dash || !split(dash + strlen(" - "), 3, system) || !split(line, 5, mount))
        return false;
    if (group->version == 1 ? strcmp(system[0], "cgroup") != 0 || !names_cpu(system[2])
                            : strcmp(system[0], "cgroup2") != 0)
        return false;
    char *root = mount[3], *point = mount[4];
    unescape(root);
    unescape(point);
    size_t above = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group->path, root, above) != 0 || (group->path[above] && group->path[above] != '/'))
        return false;
    const char *below = strcmp(group->path, "/") == 0 ? "" : group->path + above;
    group->mount_length = strlen(point);
    return snprintf(group->folder, sizeof group->folder, "%s%s", point, below) < (int)sizeof group->folder;
}

/* Word number `index` of a file as a number, or 0 if it is none, as "max" is. */
static int64_t read_number(const char *folder, const char *name, int index) {
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char line[64], *words[2];
    bool found = fgets(line, sizeof line, file) && split(line, index + 1, words);
    (void)fclose(file);
    return found ? strtoll(words[index], NULL, 10) : 0;
}

static void add_quota(const char *folder, int version, pl_quotas *quotas) {
    int64_t quota = read_number(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
    if (quota <= 0 || quotas->count == PL_MOST_QUOTAS)
        return;
    int64_t period = version == 1 ? read_number(folder, "cpu.cfs_period_us", 0) : read_number(folder, "cpu.max", 1);
    struct stat status;
    if (period > 0 && stat(folder, &status) == 0)
        quotas->items[quotas->count++] = (pl_quota){.group = (int)(status.st_ino & INT_MAX),
                                                    .cores = (int)pl_min(pl_divide_up(quota, period), INT_MAX)};
}

pl_quotas pl_cgroup_quotas(const char *process) {
    pl_quotas quotas = {0};
    cgroup group = {0};
    search_lines(process, "cgroup", take_membership, &group);
    if (!group.version || !search_lines(process, "mountinfo", take_mount, &group))
        return quotas;
    for (char *end = group.folder + group.mount_length; *end; end = strchrnul(end + 1, '/')) {
        *end = '\0';
        add_quota(group.folder, group.version, &quotas);
        *end = '/';
    }
    add_quota(group.folder, group.version, &quotas);
    return quotas;
}
