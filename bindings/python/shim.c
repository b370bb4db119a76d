/* What the Python package cannot do in Python: calls of MPI, whose types and constants differ from one MPI to the next,
 * and handling the signals by which a launcher or a batch system ends the interpreter without running its code. */
#include "shim.h"

#include "interrupt.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

const char *plait_python_mpi_version(void) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING + 8192]; /* a foreign MPI may write more */
    int length = 0;
    MPI_Get_library_version(version, &length);
    return version;
}

int plait_python_mpi_is_foreign(void) {
    int is_open_mpi = strstr(plait_python_mpi_version(), "Open MPI") != NULL;
#ifdef OPEN_MPI
    return !is_open_mpi;
#else
    return is_open_mpi;
#endif
}

MPI_Info *plait_python_hints_create(const char *const *pairs) {
    /* MPI would abort on these. */
    for (const char *const *pair = pairs; *pair; pair += 2)
        if (!*pair[0] || !*pair[1] || strlen(pair[0]) >= MPI_MAX_INFO_KEY || strlen(pair[1]) >= MPI_MAX_INFO_VAL)
            return NULL;
    MPI_Info *hints = malloc(sizeof(MPI_Info));
    if (!hints)
        return NULL;
    *hints = MPI_INFO_NULL;
    if (!plait_mpi_running())
        return hints;
    MPI_Info_create(hints);
    for (const char *const *pair = pairs; *pair; pair += 2)
        MPI_Info_set(*hints, pair[0], pair[1]);
    return hints;
}

void plait_python_hints_destroy(MPI_Info *hints) {
    if (hints && *hints != MPI_INFO_NULL)
        MPI_Info_free(hints);
    free(hints);
}

static void catch_signals(void) {
    interrupt_catch_if_unhandled(SIGTERM, interrupt_handle);
    interrupt_catch_if_unhandled(SIGHUP, interrupt_handle);
}

void plait_python_note_temporary_file(void *user_data, const char *path, int exists) {
    interrupt_note_temporary_file(user_data, path, exists);
    if (exists)
        catch_signals();
}

int plait_python_hold_signals(void) {
    interrupt_hold();
    catch_signals();
    return interrupt_has_come();
}

void plait_python_release_signals(void) {
    interrupt_obey();
}

int64_t plait_python_join_texts(int64_t count, const char *const *texts, char *out) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        const char *text = texts[i] ? texts[i] : "";
        size_t size = strlen(text) + 1;
        if (out)
            memcpy(out + total, text, size);
        total += (int64_t)size;
    }
    return total;
}

int64_t plait_python_join_items(int64_t count, const plait_sequence *sequences, int64_t item_size, char *out) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t size = sequences[i].count * item_size;
        if (out && size)
            memcpy(out + total, sequences[i].items, (size_t)size);
        total += size;
    }
    return total;
}
