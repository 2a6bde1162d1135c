/* Manifests of rows: CSV, TSV, fairseq's TSV with its transcripts, and lists of paths. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

bool read_table_manifest(TextStream *text, LabelRequest request, Listing *listing, Error *error);
