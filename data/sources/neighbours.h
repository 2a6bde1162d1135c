/* Labels in the files that lie beside recordings on the disk. */
#pragma once

#include "data/sources/forms.h"

/* For a listing of whole files with no labels. The `others` are paths from its root. */
bool add_labels_beside(const StringList *others, LabelRequest request, Listing *listing, Error *error);

/* The same for files that were named, whose folders have not been searched. */
bool find_labels_beside(LabelRequest request, Listing *listing, Error *error);
