/* Preloaded, it adds half a millisecond to each read at an offset, as a round trip to a file server would. */
#undef _FILE_OFFSET_BITS /* the names below are meant as written */
#undef _FORTIFY_SOURCE
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

static void delay(void) {
    nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's names are reserved ones */

INTERPOSED ssize_t pread64(int file, void *bytes, size_t size, off64_t offset) {
    delay();
    return syscall(SYS_pread64, file, bytes, size, offset);
}

INTERPOSED ssize_t preadv64(int file, const struct iovec *places, int count, off64_t offset) {
    delay();
    return syscall(SYS_preadv, file, places, count, offset, 0);
}

INTERPOSED ssize_t copy_file_range(int source, off64_t *from, int target, off64_t *to, size_t size, unsigned flags) {
    delay();
    return syscall(SYS_copy_file_range, source, from, target, to, size, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
