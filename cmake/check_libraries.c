/* Run while configuring. It says what is wrong, and ends with MIXED, if the HDF5 or MPI that is loaded does not go with
 * the headers, or if some library brings a second MPI. */
#include <dlfcn.h>
#include <hdf5.h>
#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MIXED = 42
}; /* CheckLibraries.cmake knows this number */

/* Every MPI has this, and no profiler replaces it, as some do PMPI_Init. */
static const char MPI_MARK[] = "PMPI_Get_library_version";

static void end_as_mixed(int signal_number) {
    (void)signal_number;
    _exit(MIXED);
}

static bool hdf5_agrees(void) {
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    bool same_series = major == H5_VERS_MAJOR && minor == H5_VERS_MINOR;
    if (same_series && release == H5_VERS_RELEASE)
        return true;
    printf("HDF5's headers are of %d.%d.%d, but its library is %u.%u.%u.\n", H5_VERS_MAJOR, H5_VERS_MINOR,
           H5_VERS_RELEASE, major, minor, release);
    if (!same_series)
        return false;
    /* Some releases take the headers of another patch. The rest abort, with a page of text, as they would in plait. */
    (void)fflush(stdout);
    (void)signal(SIGABRT, end_as_mixed);
    close(STDERR_FILENO);
    H5check();
    return true;
}

static bool mpi_agrees(void) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING + 8192]; /* another MPI may write more */
    int length = 0;
    MPI_Get_library_version(version, &length);
#ifdef OPEN_MPI
    bool agrees = !strstr(version, "MPICH");
#else
    bool agrees = !strstr(version, "Open MPI");
#endif
    if (!agrees)
        printf("mpi.h is not of the library %.*s.\n", (int)strcspn(version, ",\n"), version);
    return agrees;
}

/* A look-up through a library's handle searches that library and those that it needs. */
static int brings_another_mpi(struct dl_phdr_info *library, size_t size, void *ours) {
    (void)size;
    void *handle = dlopen(library->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    void *its = handle ? dlsym(handle, MPI_MARK) : NULL;
    Dl_info first, second;
    if (!its || its == ours || !dladdr(ours, &first) || !dladdr(its, &second))
        return 0;
    printf("%s needs the MPI of %s, not that of %s.\n", library->dlpi_name, second.dli_fname, first.dli_fname);
    return 1;
}

int main(void) {
    if (!hdf5_agrees() || !mpi_agrees())
        return MIXED;
    return dl_iterate_phdr(brings_another_mpi, dlsym(RTLD_DEFAULT, MPI_MARK)) ? MIXED : 0;
}
