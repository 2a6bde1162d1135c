/* Manifests in JSON: NeMo's, Hugging Face's, SpeechBrain's and lhotse's. */
#pragma once

#include "data/sources/forms.h"
#include "data/sources/listing.h"

bool read_json_manifest(TextStream *text, LabelRequest request, Listing *listing, Error *error);
