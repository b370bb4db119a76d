/* The parts of the convention of GADGET and its kin. */
#ifndef PL_CONCAT_CONVENTIONS_GADGET_H
#define PL_CONCAT_CONVENTIONS_GADGET_H

#include "concat/job.h"

#define PL_GADGET_HEADER "/Header"
#define PL_GADGET_FILE_COUNT "NumFilesPerSnapshot"
#define PL_SWIFT_PIECE "ThisFile"

/* swift_cells.c. Collective. SWIFT's index of cells tells in which piece and where each cell's particles are. It is
 * made to tell where they are in the output, or is left out if that lacks some. */
void pl_join_swift_cells(pl_job *job);

#endif
