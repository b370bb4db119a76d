/* The kernel is asked about the past once, and a handler notes later forks. */
#include "core/fork.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FLAGS_AFTER_NAME = 7,      /* in /proc/self/stat, counted in fields */
    FORKED_WITHOUT_EXEC = 0x40 /* Linux's PF_FORKNOEXEC */
};

static bool is_forked;

static void note_fork(void) {
    is_forked = true;
}

static unsigned long process_flags(void) {
    char line[256];
    FILE *status = fopen("/proc/self/stat", "re");
    if (!status)
        return 0;
    const char *field = fgets(line, sizeof line, status) ? strrchr(line, ')') : NULL;
    (void)fclose(status);
    for (int passed = 0; field && passed < FLAGS_AFTER_NAME; passed++)
        field = strchr(field + 1, ' ');
    return field ? strtoul(field, NULL, 10) : 0;
}

static void start_watching(void) {
    is_forked = process_flags() & FORKED_WITHOUT_EXEC;
    pthread_atfork(NULL, NULL, note_fork);
}

bool pl_is_forked(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    return is_forked;
}
