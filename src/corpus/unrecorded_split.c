#include "src/corpus/unrecorded_split.h"

#include "data/sampling/hold_out.h"

#include <string.h>

static bool is_within(const char *path, const char *folder) {
    const size_t length = strlen(folder);
    return starts_with(path, folder) && (!path[length] || path[length] == '/');
}

static bool names_any_of(const StringList *paths, const char *sources) {
    StringList others = split_sources(sources);
    bool found = false;
    for (int64_t i = 0; i < paths->count; i++)
        for (int64_t j = 0; j < others.count; j++)
            found |=
                is_within(paths->items[i], others.items[j]) || is_within(others.items[j], paths->items[i]);
    string_list_free(&others);
    return found;
}

bool may_have_trained_on(PastData then, const Corpus *train) {
    return then.stamp->fingerprint == corpus_fingerprint(train) ||
           names_any_of(&train->paths, then.settings->data.train);
}

bool named_sides_overlap(PastData then) {
    const DataSettings *data = &then.settings->data;
    StringList valid = data->valid[0] ? split_sources(data->valid) : (StringList){0};
    const bool overlap = names_any_of(&valid, data->train);
    string_list_free(&valid);
    return overlap;
}

static bool has_same_clips(PastData then, const Corpus *train, const DataSettings *data) {
    return then.stamp->fingerprint == corpus_fingerprint(train) &&
           (train->clips.are_whole ||
            length_limits(data).max_samples == length_limits(&then.settings->data).max_samples);
}

bool is_validation_as_before(PastData then, const Corpus *train, const ClipList *valid,
                             const DataSettings *data) {
    if (then.validation)
        return then.validation == clips_fingerprint(valid);
    return strcmp(data->valid, then.settings->data.valid) == 0 &&
           (data->valid[0] || has_same_clips(then, train, data));
}

void infer_split(PastData then, const Corpus *train, const DataSettings *data, SplitRecord *record) {
    if (!may_have_trained_on(then, train))
        return;
    ledger_add(&record->trained, &train->clips);
    const DataSettings *data_then = &then.settings->data;
    if (data_then->valid[0])
        return;
    HoldOut held = choose_single_clips(&train->clips, data_then->valid_fraction,
                                       seconds_to_samples(3600 * data_then->valid_max_hours));
    if (then.validation == clips_fingerprint(&held.clips) || has_same_clips(then, train, data))
        excerpts_add(&record->validated, &held.clips, JUST_THE_CLIPS, NULL);
    clip_list_free(&held.files);
    clip_list_free(&held.clips);
}
