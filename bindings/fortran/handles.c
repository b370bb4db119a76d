/* The calls that take an MPI handle, for Fortran, whose handles are integers. */
#include <plait/couple.h>
#include <plait/file.h>

plait_status pl_fortran_context_create(MPI_Fint comm, const plait_options *options, plait_context **out) {
    return plait_context_create(MPI_Comm_f2c(comm), options, out);
}

/* A negative mode creates the file. `hints` may be NULL. */
plait_status pl_fortran_file_start(plait_context *context, const char *path, int mode, plait_file_options options,
                                   const MPI_Fint *hints, plait_file **out) {
    MPI_Info info = hints ? MPI_Info_f2c(*hints) : MPI_INFO_NULL;
    options.hints = &info;
    return mode < 0 ? plait_file_create(context, path, &options, out)
                    : plait_file_open(context, path, (plait_file_mode)mode, &options, out);
}

plait_status pl_fortran_channel_open_server(plait_context *context, const char *name, MPI_Fint launch,
                                            const plait_partition *partition, const plait_channel_options *options,
                                            plait_channel **out) {
    return plait_channel_open_server(context, name, MPI_Comm_f2c(launch), partition, options, out);
}

plait_status pl_fortran_channel_open_client(plait_context *context, const char *name, MPI_Fint launch,
                                            const plait_channel_options *options, plait_channel **out) {
    return plait_channel_open_client(context, name, MPI_Comm_f2c(launch), options, out);
}
