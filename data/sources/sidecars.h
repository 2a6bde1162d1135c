/* Labels in a small file beside each recording, as in WebDataset's shards: NAME.txt for a transcript,
 * NAME.cls for a class, or a key of NAME.json. A column that is asked for is such a key, or an extension. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

/* Gives the decoded text of the file of this name beside a recording, or leaves the text {0} if there is
 * none. */
typedef bool SidecarReader(void *context, ListedFile recording, const char *name, Text *content,
                           Error *error);

/* Labels a listing that has no labels, unless no entry has one. */
bool add_sidecar_labels(Listing *listing, LabelRequest labels, SidecarReader *read, void *context,
                        Error *error);
