/* To preload: storage that silently garbles. A write that holds the bytes of the file GARBLE_PATTERN has the last of
 * them inverted, unless it goes to a journal. With GARBLE_DECODER, so has what libdeflate decodes. */
#undef _FILE_OFFSET_BITS /* the names below are meant as written */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

static char pattern[64];
static size_t pattern_size;

__attribute__((constructor)) static void read_pattern(void) {
    const char *path = getenv("GARBLE_PATTERN");
    FILE *file = path ? fopen(path, "rb") : NULL;
    pattern_size = file ? fread(pattern, 1, sizeof pattern, file) : 0;
    if (!pattern_size || fclose(file))
        abort();
}

static int is_journal(int file) {
    char link[64], path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".plait-journal");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's names are reserved ones */

INTERPOSED ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    __typeof__(pwrite64) *real = (__typeof__(pwrite64) *)dlsym(RTLD_NEXT, "pwrite64");
    ssize_t written = real(file, bytes, size, offset);
    const char *found = written > 0 ? memmem(bytes, (size_t)written, pattern, pattern_size) : NULL;
    if (found && !is_journal(file)) {
        const char *last = found + pattern_size - 1;
        real(file, &(char){(char)~*last}, 1, offset + (last - (const char *)bytes));
    }
    return written;
}

INTERPOSED int libdeflate_zlib_decompress_ex(void *decoder, const void *stored, size_t stored_size, void *raw,
                                             size_t room, size_t *taken, size_t *size) {
    __typeof__(libdeflate_zlib_decompress_ex) *real =
        (__typeof__(libdeflate_zlib_decompress_ex) *)dlsym(RTLD_NEXT, "libdeflate_zlib_decompress_ex");
    int fault = real(decoder, stored, stored_size, raw, room, taken, size);
    char *found = !fault && getenv("GARBLE_DECODER") ? memmem(raw, size ? *size : room, pattern, pattern_size) : NULL;
    if (found)
        found[pattern_size - 1] = (char)~found[pattern_size - 1];
    return fault;
}

/* So that copied chunks are written too. */
INTERPOSED ssize_t copy_file_range(int from, off64_t *source, int to, off64_t *target, size_t size,
                                   unsigned flags) { /* NOLINT(readability-non-const-parameter) */
    (void)from, (void)source, (void)to, (void)target, (void)size, (void)flags;
    errno = ENOSYS;
    return -1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
