/* Opening a file in HDF5 costs as much as many small reads, so the last few stay open. */
#include "dataset/open_files.h"

#include <string.h>

int64_t pl_input_file(pl_open_files *files, int64_t input) {
    if (input == 0 && files->view)
        return pl_inputs_add_view(files->inputs, files->paths[0], files->view);
    if (input < files->updated)
        return pl_inputs_add_locked(files->inputs, files->paths[input]);
    return pl_inputs_add(files->inputs, files->paths[input]);
}

pl_h5_file *pl_open_input(pl_open_files *files, int64_t input) {
    int at = 0;
    while (at < files->capacity - 1 && files->recent[at].file && files->recent[at].input != input)
        at++;
    pl_h5_file *file = files->recent[at].file;
    if (!file || files->recent[at].input != input) {
        int64_t number = pl_ok(files->context) ? pl_input_file(files, input) : -1;
        if (number < 0 || pl_h5_open(files->reader, number, &file))
            return NULL;
        pl_h5_close(files->recent[at].file);
    }
    memmove(files->recent + 1, files->recent, (size_t)at * sizeof *files->recent);
    files->recent[0].input = input;
    files->recent[0].file = file;
    return file;
}

void pl_close_inputs(pl_open_files *files) {
    for (int at = 0; at < files->capacity; at++) {
        pl_h5_close(files->recent[at].file);
        files->recent[at].file = NULL;
    }
}
