/* lhotse's manifests: cuts, or recordings with the supervisions that lie beside them. A cut is one entry,
 * except that where labels are wanted each of its supervisions is one, until join_supervisions(). */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/json_records.h"
#include "data/sources/listing.h"

bool is_lhotse_record(const JsonNode *record);

/* `first` is the record that has just been read. */
bool read_lhotse(JsonRecords *records, const JsonNode *first, LabelRequest request, Listing *listing,
                 Error *error);
