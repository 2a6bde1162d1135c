#include "src/corpus/split_record.h"

char *split_text(const SplitRecord *record) {
    return json_line(json_pack("{s:o, s:o, s:o}", "fingerprint", json_hash(record->validation), "validated",
                               excerpts_json(&record->validated), "trained", ledger_json(&record->trained)));
}

bool split_read(const char *path, SplitRecord *record, Error *error) {
    *record = (SplitRecord){SPLIT_IS_STORED};
    json_t *json;
    if (!json_read_object(path, &json, error))
        return false;
    const bool ok = json_hash_value(json_object_get(json, "fingerprint"), &record->validation) &&
                    excerpts_from_json(json_object_get(json, "validated"), &record->validated) &&
                    ledger_from_json(json_object_get(json, "trained"), &record->trained);
    json_decref(json);
    return ok || FAIL(error, "%s: a field is missing or malformed", path);
}

void split_free(SplitRecord *record) {
    excerpts_free(&record->validated);
    ledger_free(&record->trained);
    *record = (SplitRecord){0};
}
