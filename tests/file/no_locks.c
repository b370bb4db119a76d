/* Preloaded, it takes away a file system's locks. PLAIT_NO_LOCKS is the errno value with which each lock fails; or 0,
 * and then each is granted, seen by nobody, and the file system says that it is FUSE. */
#undef _FILE_OFFSET_BITS /* the names below are meant as written */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

static int failure(void) {
    const char *text = getenv("PLAIT_NO_LOCKS");
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static int answer(void) {
    errno = failure();
    return errno ? -1 : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's names are reserved ones */

INTERPOSED int flock(int file, int operation) {
    (void)file, (void)operation;
    return answer();
}

INTERPOSED int fcntl64(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_OFD_GETLK)
        ((struct flock *)argument)->l_type = F_UNLCK;
    if (command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW)
        return answer();
    return (int)syscall(SYS_fcntl, file, command, argument);
}

INTERPOSED int fstatfs64(int file, struct statfs64 *system) {
    int result = (int)syscall(SYS_fstatfs, file, system);
    if (!failure())
        system->f_type = FUSE_SUPER_MAGIC;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
