#include "src/corpus/references.h"

#include "src/recognition/spelling.h"

#include <string.h>
#include <xxhash.h>

const char *written_transcript(const Recordings *recordings, int64_t recording) {
    return listing_entry(&recordings->listing, recording).label;
}

static const char *transcript_of(const ClipList *clips, int64_t index) {
    return written_transcript(recordings_of(clips, clips->items[index]), clips->items[index].recording);
}

char *clip_reference(const ClipList *clips, int64_t index, bool verbatim) {
    return tidy_text(transcript_of(clips, index), verbatim);
}

uint64_t transcripts_fingerprint(const ClipList *clips) {
    uint64_t sum = 0;
    for (int64_t i = 0; clips->labels && i < clips->count; i++)
        sum += XXH3_64bits_withSeed(transcript_of(clips, i), strlen(transcript_of(clips, i)),
                                    clip_identity(clips, i));
    return sum;
}

uint64_t clips_fingerprint(const ClipList *clips) {
    uint64_t sum = transcripts_fingerprint(clips);
    for (int64_t i = 0; i < clips->count; i++)
        sum += XXH3_64bits_withSeed(&clips->items[i].length, sizeof clips->items[i].length,
                                    clip_identity(clips, i));
    return sum | 1;
}
