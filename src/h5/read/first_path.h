/* The name by which references know an object that has several. */
#ifndef PL_H5_READ_FIRST_PATH_H
#define PL_H5_READ_FIRST_PATH_H

#include "h5/read/reader.h"

/* How the references that have been read from `file` would name the object at `path`. It lasts as long as the file.
 * NULL if there is no such object in the file itself, or no reference has been read. */
const char *pl_h5_first_path(pl_h5_file *file, const char *path);

#endif
