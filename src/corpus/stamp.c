#include "src/corpus/stamp.h"

static json_t *sizes_json(const SourceSizes *sizes) {
    json_t *list = json_array();
    for (const SourceSize *size = sizes->items; size < sizes->items + sizes->count; size++)
        json_array_append_new(
            list, json_pack("{s:I, s:f}", "files", (json_int_t)size->files, "hours", size->hours));
    return list;
}

json_t *stamp_json(const CorpusStamp *stamp) {
    json_t *json =
        json_pack("{s:o, s:I, s:I, s:f, s:o, s:o}", "fingerprint", json_hash(stamp->fingerprint), "files",
                  (json_int_t)stamp->files, "clips", (json_int_t)stamp->clips, "hours", stamp->hours,
                  "train_sources", sizes_json(&stamp->train), "valid_sources", sizes_json(&stamp->valid));
    json_object_update_new(json, json_pack("{s:b, s:b, s:o, s:o}", "sync_buckets", stamp->syncs_buckets,
                                           "validation_is_clean", !stamp->is_unclean, "signatures",
                                           json_hash(stamp->contents.signatures), "digests",
                                           json_hash(stamp->contents.digests)));
    if (stamp->transcripts)
        json_object_set_new(json, "transcripts", json_hash(stamp->transcripts));
    return json;
}

static bool sizes_from_json(const json_t *list, SourceSizes *sizes) {
    for (sizes->count = 0; sizes->count < (int64_t)json_array_size(list); sizes->count++) {
        json_int_t files;
        double hours;
        if (sizes->count == MAX_CORPORA || json_unpack(json_array_get(list, (size_t)sizes->count),
                                                       "{s:I, s:F}", "files", &files, "hours", &hours) != 0)
            return false;
        sizes->items[sizes->count] = (SourceSize){files, hours};
    }
    return true;
}

bool stamp_from_json(json_t *json, CorpusStamp *stamp) {
    json_t *fingerprint, *train = NULL, *valid = NULL;
    json_int_t files, clips;
    double hours;
    if (json_unpack(json, "{s:o, s:I, s:I, s:F, s?o, s?o}", "fingerprint", &fingerprint, "files", &files,
                    "clips", &clips, "hours", &hours, "train_sources", &train, "valid_sources", &valid) != 0)
        return false;
    *stamp = (CorpusStamp){.files = files, .clips = clips, .hours = hours};
    stamp->syncs_buckets = !json_is_false(json_object_get(json, "sync_buckets"));
    stamp->is_unclean = json_is_false(json_object_get(json, "validation_is_clean"));
    json_hash_value(json_object_get(json, "signatures"), &stamp->contents.signatures);
    json_hash_value(json_object_get(json, "digests"), &stamp->contents.digests);
    if (json_integer_value(json_object_get(json, "listing_rules")) == 1) /* not comparable with today's */
        train = valid = NULL;
    const json_t *transcripts = json_object_get(json, "transcripts");
    return (!transcripts || json_hash_value(transcripts, &stamp->transcripts)) &&
           json_hash_value(fingerprint, &stamp->fingerprint) && sizes_from_json(train, &stamp->train) &&
           sizes_from_json(valid, &stamp->valid);
}
