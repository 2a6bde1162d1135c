/* An output file of lines, which a job adds as it goes. A resumed job gives them all again, and those that
 * the file has already are only compared. So a kill at any moment loses none. */
#pragma once

#include "src/outputs/outputs.h"

typedef struct {
    Outputs outputs;
    GrowingFile file; /* add whole lines to its `unwritten` */
    bool is_own;      /* the file has these lines and no more, so none is compared any longer */
    int64_t size;     /* of the lines so far */
    struct XXH3_state_s *content;
} GrowingOutput;

/* Changes no file. Close it either way. */
bool growing_output_open(GrowingOutput *output, const char *path, bool overwrite, Error *error);
void growing_output_close(GrowingOutput *output);

bool growing_output_flush(GrowingOutput *output, Error *error);

/* After the last line. */
bool growing_output_finish(GrowingOutput *output, uint64_t recipe, Error *error);
