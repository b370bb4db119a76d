/* Run while configuring. It fails if the HDF5 or MPI that is loaded is not that of the headers, or if some library
 * brings a second MPI. A line that starts with "Mixed:" stops the build; any other failure is a warning. */
#include <dlfcn.h>
#include <hdf5.h>
#include <link.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Every MPI has this, and no profiler replaces it, as some do PMPI_Init. */
static const char MPI_MARK[] = "PMPI_Get_library_version";

static bool hdf5_agrees(void) {
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    bool same_series = major == H5_VERS_MAJOR && minor == H5_VERS_MINOR;
    if (same_series && release == H5_VERS_RELEASE)
        return true;
    printf("%sHDF5's headers are of %d.%d.%d, but its library is %u.%u.%u.\n",
           same_series ? "" : "Mixed: ", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, major, minor, release);
    return false;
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
        printf("Mixed: mpi.h is not of the library %.*s.\n", (int)strcspn(version, ",\n"), version);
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
    printf("Mixed: %s needs the MPI of %s, not that of %s.\n", library->dlpi_name, second.dli_fname, first.dli_fname);
    return 1;
}

int main(void) {
    bool one_hdf5 = hdf5_agrees();
    bool one_mpi = mpi_agrees() && !dl_iterate_phdr(brings_another_mpi, dlsym(RTLD_DEFAULT, MPI_MARK));
    return one_hdf5 && one_mpi ? 0 : 1;
}
