/* An MPI program that does nothing, to time the launcher. */
#include <mpi.h>

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    return MPI_Finalize();
}
