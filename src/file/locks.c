/* The file systems and mount options with which a lock stays on its own host. */
#include "file/path.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

typedef struct file_system {
    uint32_t magic;
    const char *local_options[3]; /* each keeps locks local; with none listed, no option tells */
} file_system;

/* Any other is taken to be local, or to lock across hosts always, as GPFS and CephFS do. */
static const file_system doubtful[] = {
    {0x00006969, {"nolock", "local_lock=posix", "local_lock=all"}}, /* NFS */
    {0x0bd00bd0, {"localflock", "noflock"}},                        /* Lustre */
    {0xff534d42, {"nobrl"}},                                        /* CIFS */
    {0xfe534d42, {"nobrl"}},                                        /* SMB 2 and later */
    {0x01161970, {"localflocks"}},                                  /* GFS2 */
    {0x7461636f, {"localflocks"}},                                  /* OCFS2 */
    {0x19830326, {NULL}},                                           /* BeeGFS */
    {0x20030528, {NULL}},                                           /* OrangeFS */
    {0x5346414f, {NULL}},                                           /* AFS */
    {0x01021997, {NULL}},                                           /* 9P */
    {0x65735546, {NULL}},                                           /* FUSE */
};

/* `options` are separated by commas. */
static bool has_local_option(const file_system *system, char *options) {
    for (const char *option = strsep(&options, ",\n"); option; option = strsep(&options, ",\n"))
        for (size_t at = 0; at < sizeof system->local_options / sizeof *system->local_options; at++)
            if (system->local_options[at] && !strcmp(option, system->local_options[at]))
                return true;
    return false;
}

/* A mount's line has its device as the third word, and the file system's own options as the last. */
static bool mounted_with_reach(const file_system *system, dev_t device) {
    char wanted[32], found[32], *line = NULL;
    (void)snprintf(wanted, sizeof wanted, "%u:%u", major(device), minor(device));
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    if (!mounts)
        return false;
    bool listed = false;
    for (size_t room = 0; !listed && getline(&line, &room, mounts) > 0;)
        listed = sscanf(line, "%*s %*s %31s", found) == 1 && !strcmp(found, wanted);
    bool reach = listed && !has_local_option(system, strrchr(line, ' ') + 1);
    free(line);
    (void)fclose(mounts);
    return reach;
}

bool pl_locks_reach(int descriptor) {
    struct statfs kind;
    struct stat status;
    if (fstatfs(descriptor, &kind) || fstat(descriptor, &status))
        return false;
    for (size_t at = 0; at < sizeof doubtful / sizeof *doubtful; at++)
        if (doubtful[at].magic == (uint32_t)kind.f_type)
            return doubtful[at].local_options[0] && mounted_with_reach(&doubtful[at], status.st_dev);
    return true;
}
