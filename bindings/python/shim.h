/* What the Python package needs beside plait's own calls. Communicators travel as Fortran handles, which are integers
 * in every MPI. A call that returns int gives 0 for success. */
#ifndef PLAIT_PYTHON_SHIM_H
#define PLAIT_PYTHON_SHIM_H

#include <plait/file.h>

/* 0 before MPI starts, 1 while it runs, 2 after it has ended. */
PLAIT_API int plait_python_mpi_stage(void);

/* Starts MPI, and ends it when the process exits. */
PLAIT_API int plait_python_start_mpi(void);

/* Whether the MPI in this process is of another family than the one whose header was compiled in. */
PLAIT_API int plait_python_mpi_is_foreign(void);

PLAIT_API const char *plait_python_mpi_version(void);
PLAIT_API int plait_python_world(void);
PLAIT_API int plait_python_world_size(void);
PLAIT_API int plait_python_self(void);
PLAIT_API void plait_python_place(int comm, int *rank, int *size);

/* The calls of plait that take a communicator. */
PLAIT_API plait_status plait_python_context_create(int comm, const plait_options *options, plait_context **out);
PLAIT_API plait_status plait_python_grid_block(plait_context *context, int grid, int64_t axes, const int64_t *shape,
                                               const int64_t *mapping, int64_t *start, int64_t *count);

/* A file's options point to MPI_Info hints, which cannot be made from Python without mpi4py. `pairs` is
 * key, value, key, value..., NULL. Gives NULL if MPI would refuse one, and MPI_INFO_NULL unless MPI runs. */
PLAIT_API MPI_Info *plait_python_hints_create(const char *const *pairs);
PLAIT_API void plait_python_hints_destroy(MPI_Info *hints);

/* A `temporary_file` callback that has SIGTERM and SIGHUP remove the files, unless the program handles those. */
PLAIT_API void plait_python_note_temporary_file(void *user_data, const char *path, int exists);

/* Between these two calls the same signals wait. The first may be repeated, and returns nonzero once one has come. */
PLAIT_API int plait_python_hold_signals(void);
PLAIT_API void plait_python_release_signals(void);

/* Put what `count` strings or sequences point to end to end, each string with its NUL, and return the bytes that this
 * takes. With `out` NULL they only measure. */
PLAIT_API int64_t plait_python_join_texts(int64_t count, const char *const *texts, char *out);
PLAIT_API int64_t plait_python_join_items(int64_t count, const plait_sequence *sequences, int64_t item_size, char *out);

#endif
