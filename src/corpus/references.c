#include "src/corpus/references.h"

#include "base/key_index.h"
#include "data/sources/source_names.h"

#include <string.h>
#include <xxhash.h>

const char *written_transcript(const Recordings *recordings, int64_t recording) {
    const ListedFile entry = listing_entry(&recordings->listing, recording);
    return has_label(entry) ? entry.label : NULL;
}

/* One that is too long for validation can still be heard. */
bool is_unheard(const Recordings *recordings, int64_t recording) {
    const AudioProblem problem = recording_problem(recordings, recording);
    return problem && problem != AUDIO_TOO_LONG && written_transcript(recordings, recording);
}

ScriptSurvey survey_clips(const ClipList *clips) {
    if (clips->scores_unheard)
        return survey_sources(clips->recordings, clips->corpora);
    ScriptSurvey survey = {0};
    for (int64_t i = 0; i < clips->count; i++)
        survey_text(&survey, clip_transcript(clips, i));
    return survey;
}

ScriptSurvey survey_sources(const Recordings *recordings, int64_t corpora) {
    ScriptSurvey survey = {0};
    for (const Recordings *source = recordings; source < recordings + corpora; source++)
        for (int64_t i = 0; i < source->listing.labels.count; i++)
            survey_text(&survey, source->listing.labels.items[i]);
    return survey;
}

int64_t place_of_clip(Clip clip) {
    return (int64_t)clip.recording * MAX_CORPORA + clip.corpus;
}

Phrase describe_place(const ClipList *clips, int64_t place) {
    return recording_place(&clips->recordings[place % MAX_CORPORA], place / MAX_CORPORA);
}

uint64_t transcripts_fingerprint(const ClipList *clips) {
    uint64_t sum = 0;
    for (int64_t i = 0; clips->labels && i < clips->count; i++)
        sum += XXH3_64bits_withSeed(clip_transcript(clips, i), strlen(clip_transcript(clips, i)),
                                    clip_identity(clips, i));
    return sum;
}

uint64_t clips_fingerprint(const ClipList *clips) {
    uint64_t sum = transcripts_fingerprint(clips);
    for (int64_t i = 0; i < clips->count; i++)
        sum += XXH3_64bits_withSeed(&clips->items[i].length, sizeof clips->items[i].length,
                                    clip_identity(clips, i));
    for (int64_t corpus = 0; clips->scores_unheard && corpus < clips->corpora; corpus++)
        for (int64_t i = 0; i < clips->recordings[corpus].count; i++)
            if (is_unheard(&clips->recordings[corpus], i))
                sum += recording_identity(&clips->recordings[corpus], i, 0);
    return sum | 1;
}

uint64_t audio_fingerprint(const ClipList *clips) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < clips->count; i++) {
        const Clip clip = clips->items[i];
        const Recordings *source = recordings_of(clips, clip);
        const uint32_t signature = recording_signature(source, clip.recording);
        const int64_t part[] = {recording_start(source, clip.recording) + clip.start, clip.length,
                                max64(recording_channel(source, clip.recording), 0)};
        const char *transcript = clips->labels ? clip_transcript(clips, i) : "";
        const uint64_t file = signature ? signature : recording_name_key(source, clip.recording);
        sum += XXH3_64bits_withSeed(transcript, strlen(transcript),
                                    XXH3_64bits_withSeed(part, sizeof part, file));
    }
    for (int64_t corpus = 0; clips->scores_unheard && corpus < clips->corpora; corpus++)
        for (int64_t i = 0; i < clips->recordings[corpus].count; i++)
            if (is_unheard(&clips->recordings[corpus], i))
                sum += recording_name_key(&clips->recordings[corpus], i);
    return sum | 1;
}

/* 0 stays 0. */
static uint64_t extend_known(uint64_t key, uint64_t item) {
    return key && item ? extend_key(key, item) | 1 : 0;
}

Contents contents_of(const ClipList *clips) {
    enum { DIGESTS = 8 };
    Contents contents = {1, 1};
    for (int64_t i = 0; i < clips->count; i++) {
        const Clip clip = clips->items[i];
        contents.signatures = extend_known(contents.signatures,
                                           recording_signature(recordings_of(clips, clip), clip.recording));
        if (i % ceil_div(clips->count, DIGESTS) == 0)
            contents.digests = extend_known(
                contents.digests, recording_digest(recordings_of(clips, clip), clip.recording).hash);
    }
    return contents;
}
