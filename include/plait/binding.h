/* What a binding to another language needs beside the other headers. A program in C needs none of it.
 *
 * MPI's types differ from one MPI to the next, so communicators and hints travel as their Fortran handles, which are
 * integers in all of them. To make a caller's mistake an error on every rank, use plait_context_agree. */
#ifndef PLAIT_BINDING_H
#define PLAIT_BINDING_H

#include <plait/couple.h>
#include <plait/file.h>

/* Stands for MPI_COMM_NULL, as that one's own handle does. */
#define PLAIT_NO_COMM (-1)

#ifdef __cplusplus
extern "C" {
#endif

/* Starts MPI at MPI_THREAD_SERIALIZED, unless it runs already; PLAIT_ERROR_MPI if it has ended. What this call starts
 * ends when the process exits. But one of several ranks that exits with a code other than 0 does not wait for the
 * others, so that the launcher ends the job. No other call of plait starts or ends MPI. */
PLAIT_API plait_status plait_mpi_start(void);

/* Whether MPI has started and not ended. */
PLAIT_API int plait_mpi_running(void);

/* The handles of MPI_COMM_WORLD and MPI_COMM_SELF, or PLAIT_NO_COMM unless MPI runs. */
PLAIT_API int plait_mpi_world(void);
PLAIT_API int plait_mpi_self(void);

/* The size of MPI_COMM_WORLD, for plait_launch_error; 0 unless MPI runs. */
PLAIT_API int plait_mpi_world_size(void);

/* Not collective. This rank, and the number of ranks: 0 and 1 in a local context. */
PLAIT_API int plait_context_rank(const plait_context *context);
PLAIT_API int plait_context_size(const plait_context *context);

/* As the calls without _f. Unless MPI runs, every handle is taken as the null one. */
PLAIT_API plait_status plait_context_create_f(int comm, const plait_options *options, plait_context **out);
PLAIT_API plait_status plait_file_grid_block_f(plait_context *context, int grid, int64_t axes, const int64_t *shape,
                                               const int64_t *mapping, int64_t *start, int64_t *count);
PLAIT_API plait_status plait_channel_open_server_f(plait_context *context, const char *name, int launch,
                                                   const plait_partition *partition,
                                                   const plait_channel_options *options, plait_channel **out);
PLAIT_API plait_status plait_channel_open_client_f(plait_context *context, const char *name, int launch,
                                                   const plait_channel_options *options, plait_channel **out);

/* Likewise. `hints` is NULL, or points to the handle of an MPI_Info that takes the place of the options' own. */
PLAIT_API plait_status plait_file_create_f(plait_context *context, const char *path, const plait_file_options *options,
                                           const int *hints, plait_file **out);
PLAIT_API plait_status plait_file_open_f(plait_context *context, const char *path, plait_file_mode mode,
                                         const plait_file_options *options, const int *hints, plait_file **out);

#ifdef __cplusplus
}
#endif
#endif
