/* HDF5's error handler and error stack, and the versions of the libraries that plait uses. */
#include "h5/library.h"

#include "core/sizes.h"

#include <libdeflate.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#ifdef PLAIT_WITH_ISAL
#include <isa-l.h>
#endif

typedef struct cause {
    char text[200];
    bool out_of_memory, too_new;
} cause;

pl_h5_handler pl_h5_silence(void) {
    pl_h5_handler handler = {0};
    handler.saved = H5Eget_auto2(H5E_DEFAULT, &handler.print, &handler.data) >= 0 && handler.print;
    if (handler.saved)
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return handler;
}

void pl_h5_restore(pl_h5_handler handler) {
    if (handler.saved)
        H5Eset_auto2(H5E_DEFAULT, handler.print, handler.data);
}

/* HDF5 has no error code for a structure of a later version, only these words. Its "bad object header version" is left
 * out, as any bytes that are no header give it. */
static bool speaks_of_a_later_version(const char *description) {
    static const char *const PHRASES[] = {
        "bad version number for", "bad version # of",         "wrong version number in dataspace",
        "unknown datatype class", "unknown chunk index type", "unknown message with"};
    for (int64_t at = 0; at < PL_COUNT(PHRASES); at++)
        if (strstr(description, PHRASES[at]))
            return true;
    return false;
}

/* The innermost entry says what went wrong, and the others who was asking. A search for plugins only adds noise. */
static herr_t note_cause(unsigned depth, const H5E_error2_t *error, void *state) {
    (void)depth;
    cause *found = state;
    found->too_new |= error->desc && speaks_of_a_later_version(error->desc);
    if (found->text[0] || !error->desc || error->maj_num == H5E_PLUGIN)
        return 0;
    (void)snprintf(found->text, sizeof found->text, "%.*s", (int)strcspn(error->desc, "\n"), error->desc);
    found->out_of_memory =
        error->maj_num == H5E_RESOURCE && (error->min_num == H5E_NOSPACE || error->min_num == H5E_CANTALLOC);
    return 0;
}

plait_status pl_h5_fail_as_too_new(plait_context *context, const char *what, const char *evidence) {
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    return pl_fail(
        context, PLAIT_ERROR_FORMAT,
        "%s: the file is too new for HDF5 %u.%u.%u, which this plait uses, or else damaged (%s); build plait "
        "with a newer HDF5",
        what, major, minor, release, evidence);
}

plait_status pl_h5_fail(plait_context *context, plait_status status, const char *format, ...) {
    cause found = {0};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_cause, &found);
    H5Eclear2(H5E_DEFAULT);

    char text[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(context, text, format, arguments);
    va_end(arguments);
    if (found.too_new)
        return pl_h5_fail_as_too_new(context, text, found.text);
    return pl_fail(context, found.out_of_memory ? PLAIT_ERROR_MEMORY : status, "%s%s%s", text,
                   found.text[0] ? ": " : "", found.text);
}

void pl_h5_release(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}

hid_t pl_h5_trial_file(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), file = H5I_INVALID_HID;
    /* Even for a file in memory, HDF5 first tries to open one of that name. No file can have this one. */
    if (H5Pset_fapl_core(access, 4 * PL_KIB, false) >= 0 && H5Pset_cache(access, 0, 0, 0, 0) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST) >= 0)
        file = H5Fcreate("/dev/null/trial", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    pl_h5_release(access);
    return file;
}

static char dependencies[512];

static void describe_dependencies(void) {
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);

    char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(mpi, &length);
    mpi[strcspn(mpi, ",\n")] = '\0';
    for (char *tab = mpi; (tab = strchr(tab, '\t'));)
        *tab = ' ';

    char isal[32] = "not built in";
#ifdef PLAIT_WITH_ISAL
    (void)snprintf(isal, sizeof isal, "%d.%d.%d", ISAL_MAJOR_VERSION, ISAL_MINOR_VERSION, ISAL_PATCH_VERSION);
#endif
    (void)snprintf(dependencies, sizeof dependencies, "HDF5 %u.%u.%u\nMPI %.200s\nlibdeflate %s\nISA-L %s\n%s", major,
                   minor, release, mpi, LIBDEFLATE_VERSION_STRING, isal, PL_CODEC_LIBRARIES);
}

const char *plait_dependencies(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_dependencies);
    return dependencies;
}
