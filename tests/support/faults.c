/* Stands in front of the C library and MPI-IO, to inject the faults that faults.h describes. */
#undef _FILE_OFFSET_BITS /* the names below are meant as written */
#undef _FORTIFY_SOURCE
#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* The allocator is called before a sanitizer is ready. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define INTERPOSED __attribute__((visibility("default"))) UNCHECKED
#define CALLER ((uintptr_t)__builtin_return_address(0))
/* Declares `real`, the definition that this one hides. */
#define FIND_REAL(name)                                                                                                \
    static __typeof__(name) *_Atomic real;                                                                             \
    if (!real)                                                                                                         \
    real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

typedef enum verdict {
    PASS,
    FAIL,
    HALVE,
    HALVE_AND_DIE
} verdict;

static _Atomic unsigned chosen_kinds;
static _Atomic int64_t counted;
static int64_t chosen_call;
static fault_action chosen_action;
static uintptr_t code_start, code_end; /* plait's */

static int find_code(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    /* The program comes first, and holds plait itself unless the shared library follows. */
    bool is_library = strstr(object->dlpi_name, "/libplait.so") != NULL;
    for (int at = 0; at < object->dlpi_phnum && (is_library || !object->dlpi_name[0]); at++)
        if (object->dlpi_phdr[at].p_type == PT_LOAD && (object->dlpi_phdr[at].p_flags & PF_X)) {
            code_start = object->dlpi_addr + object->dlpi_phdr[at].p_vaddr;
            code_end = code_start + object->dlpi_phdr[at].p_memsz;
        }
    return is_library;
}

void fault_set(fault_kind kind, int64_t at, fault_action action) {
    dl_iterate_phdr(find_code, NULL);
    counted = 0;
    chosen_call = at;
    chosen_action = action;
    chosen_kinds = kind;
}

int64_t fault_clear(void) {
    chosen_kinds = 0;
    return counted;
}

static int64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtoll(text, NULL, 10) : 0;
}

UNCHECKED static verdict judge(fault_kind kind, uintptr_t caller) {
    if (!(chosen_kinds & kind) || caller < code_start || caller >= code_end)
        return PASS;
    int64_t call = ++counted;
    if (!chosen_call || call < chosen_call || (call > chosen_call && chosen_action != FAULT_PERSIST))
        return PASS;
    if (chosen_action == FAULT_TEAR && kind == FAULT_WRITE)
        return HALVE_AND_DIE;
    if (chosen_action == FAULT_KILL || chosen_action == FAULT_TEAR)
        raise(SIGKILL);
    if (chosen_action == FAULT_SIGNAL) {
        raise((int)number_in("PLAIT_FAULT_SIGNAL"));
        return PASS;
    }
    if (chosen_action == FAULT_SHORT)
        return HALVE;
    errno = kind == FAULT_ALLOCATION ? ENOMEM : kind == FAULT_WRITE ? ENOSPC : EIO;
    return FAIL;
}

static size_t allowed(verdict given, size_t size) {
    return given == PASS ? size : (size + 1) / 2;
}

static ssize_t finish(verdict given, ssize_t result) {
    if (given == HALVE_AND_DIE)
        raise(SIGKILL);
    return result;
}

static unsigned choice_in(const char *variable, const char *const *names, unsigned count) {
    const char *text = getenv(variable);
    for (unsigned at = 0; at < count; at++)
        if (!text || !strcmp(text, names[at]))
            return at;
    fprintf(stderr, "%s cannot be \"%s\"\n", variable, text);
    _exit(EXIT_FAILURE);
}

__attribute__((constructor)) static void read_environment(void) {
    static const char *const kind_names[] = {"allocation", "read", "write", "sync", "change"};
    static const fault_kind kinds[] = {FAULT_ALLOCATION, FAULT_READ, FAULT_WRITE, FAULT_SYNC, FAULT_CHANGE};
    static const char *const action_names[] = {"fail", "persist", "short", "kill", "tear", "signal"};
    int64_t rank = number_in(getenv("OMPI_COMM_WORLD_RANK") ? "OMPI_COMM_WORLD_RANK" : "PMI_RANK");
    if (getenv("PLAIT_FAULT_KIND") && rank == number_in("PLAIT_FAULT_RANK"))
        fault_set(kinds[choice_in("PLAIT_FAULT_KIND", kind_names, 5)], number_in("PLAIT_FAULT_AT"),
                  (fault_action)choice_in("PLAIT_FAULT_ACTION", action_names, 6));
}

/* MPI may start other programs, which inherit the variables and count nothing. */
__attribute__((destructor)) static void report(void) {
    const char *path = getenv("PLAIT_FAULT_REPORT");
    FILE *file = path && chosen_kinds ? fopen(path, fault_clear() ? "w" : "wx") : NULL;
    if (file) {
        fprintf(file, "%" PRId64 "\n", counted);
        fclose(file);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's names are reserved ones */

INTERPOSED void *malloc(size_t size) {
    FIND_REAL(malloc);
    return judge(FAULT_ALLOCATION, CALLER) == FAIL ? NULL : real(size);
}

INTERPOSED void *calloc(size_t count, size_t size) {
    FIND_REAL(calloc);
    return judge(FAULT_ALLOCATION, CALLER) == FAIL ? NULL : real(count, size);
}

INTERPOSED void *realloc(void *memory, size_t size) {
    FIND_REAL(realloc);
    return judge(FAULT_ALLOCATION, CALLER) == FAIL ? NULL : real(memory, size);
}

INTERPOSED ssize_t pread64(int file, void *bytes, size_t size, off64_t offset) {
    FIND_REAL(pread64);
    verdict given = judge(FAULT_READ, CALLER);
    return given == FAIL ? -1 : real(file, bytes, allowed(given, size), offset);
}

/* A short one fills half of the first place. */
INTERPOSED ssize_t preadv64(int file, const struct iovec *places, int count, off64_t offset) {
    FIND_REAL(preadv64);
    verdict given = judge(FAULT_READ, CALLER);
    struct iovec first = {places->iov_base, allowed(given, places->iov_len)};
    bool whole = first.iov_len == places->iov_len;
    return given == FAIL ? -1 : real(file, whole ? places : &first, whole ? count : 1, offset);
}

INTERPOSED ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    FIND_REAL(pwrite64);
    verdict given = judge(FAULT_WRITE, CALLER);
    return given == FAIL ? -1 : finish(given, real(file, bytes, allowed(given, size), offset));
}

/* plait falls back on reading and writing when this fails, so a single failure here is survived. */
INTERPOSED ssize_t copy_file_range(int from, off64_t *source, int to, off64_t *target, size_t size, unsigned flags) {
    FIND_REAL(copy_file_range);
    verdict given = judge(FAULT_WRITE, CALLER);
    return given == FAIL ? -1 : finish(given, real(from, source, to, target, allowed(given, size), flags));
}

INTERPOSED int MPI_File_read_at(MPI_File file, MPI_Offset offset, void *bytes, int count, MPI_Datatype type,
                                MPI_Status *status) {
    FIND_REAL(MPI_File_read_at);
    verdict given = judge(FAULT_READ, CALLER);
    return given == FAIL ? MPI_ERR_IO : real(file, offset, bytes, (int)allowed(given, (size_t)count), type, status);
}

INTERPOSED int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *bytes, int count, MPI_Datatype type,
                                 MPI_Status *status) {
    FIND_REAL(MPI_File_write_at);
    verdict given = judge(FAULT_WRITE, CALLER);
    if (given == FAIL)
        return MPI_ERR_NO_SPACE;
    return (int)finish(given, real(file, offset, bytes, (int)allowed(given, (size_t)count), type, status));
}

#define SYNC_CALL(failure, name, parameters, arguments)                                                                \
    INTERPOSED int name parameters {                                                                                   \
        FIND_REAL(name);                                                                                               \
        return judge(FAULT_SYNC, CALLER) == FAIL ? (failure) : real arguments;                                         \
    }

SYNC_CALL(MPI_ERR_IO, MPI_File_sync, (MPI_File file), (file))
SYNC_CALL(-1, fsync, (int file), (file))
SYNC_CALL(-1, fdatasync, (int file), (file))
SYNC_CALL(-1, ftruncate64, (int file, off64_t size), (file, size))
SYNC_CALL(-1, fallocate64, (int file, int mode, off64_t offset, off64_t size), (file, mode, offset, size))
SYNC_CALL(-1, rename, (const char *from, const char *to), (from, to))
SYNC_CALL(-1, renameat2, (int at, const char *from, int to_at, const char *to, unsigned flags),
          (at, from, to_at, to, flags))
SYNC_CALL(-1, link, (const char *from, const char *to), (from, to))
SYNC_CALL(-1, linkat, (int at, const char *from, int to_at, const char *to, int flags), (at, from, to_at, to, flags))

/* No program can clean up if this fails. */
INTERPOSED int unlink(const char *path) {
    FIND_REAL(unlink);
    if (chosen_action >= FAULT_KILL)
        judge(FAULT_SYNC, CALLER);
    return real(path);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
