/* The file, or the folder of files, that a command writes. Without --overwrite, a file is replaced only if it
 * is empty, or if w2v-eval wrote it and it has not changed since. */
#pragma once

#include "base/durable.h"
#include "src/outputs/receipts.h"

typedef struct {
    char *path;
    char *notes; /* the hidden folder of its receipts and journals */
    bool is_folder, overwrite;
    Receipts receipts;
} Outputs;

/* These make nothing yet. Every `path` below is the file, or one that in_folder() gives in the folder. */
Outputs output_file(const char *path, bool overwrite);
Outputs output_folder(const char *path, bool overwrite);
void outputs_free(Outputs *outputs);

/* The error's cause is EEXIST. */
bool check_replaceable(const Outputs *outputs, const char *path, Error *error);

/* The same for one file, before the work that leads to it. It also makes its folder. */
bool prepare_output_file(const Outputs *outputs, Error *error);

/* It was made by this recipe, and is as it was then. */
bool is_up_to_date(const Outputs *outputs, const char *path, uint64_t recipe);

/* The latest, or NULL. */
const Receipt *receipt_for(const Outputs *outputs, const char *path);
bool add_receipt(Outputs *outputs, const char *path, Receipt receipt, bool replaces_all, Error *error);

/* In place of writer_open() and writer_commit(). A file that has this content already is left alone. */
FileWriter output_open(const Outputs *outputs, const char *path);
bool output_commit(Outputs *outputs, FileWriter *writer, uint64_t recipe, Error *error);

bool write_output_text(Outputs *outputs, const char *path, const char *text, Error *error);

/* Whether a failure to write a file of a folder says nothing of the other files. */
bool concerns_one_file(const Error *error);

/* At the end of a job that has gone on past so many of those. Returns false. */
bool fail_for_unwritten(const Outputs *outputs, int64_t count, Error *error);
