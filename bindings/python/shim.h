/* What the Python package needs beside plait's own calls. */
#ifndef PLAIT_PYTHON_SHIM_H
#define PLAIT_PYTHON_SHIM_H

#include <plait/binding.h>

/* Whether the MPI in this process is of another family than the one whose header was compiled in. */
PLAIT_API int plait_python_mpi_is_foreign(void);

PLAIT_API const char *plait_python_mpi_version(void);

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
