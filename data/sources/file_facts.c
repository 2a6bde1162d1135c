#include "data/sources/file_facts.h"

#include "base/patient_files.h"
#include "data/audio/audio.h"

bool measure_file(const Listing *listing, int64_t index, AudioFacts *facts) {
    const ListedFile entry = listing_entry(listing, index);
    const Phrase path = file_of(listing, entry);
    Sighting seen = {0};
    Wait wait = {0};
    AudioProblem problem;
    do
        problem =
            audio_measure((AudioFile){path.chars, entry.member.offset, entry.member.size, &seen}, facts);
    while (should_retry(&wait, path.chars, problem ? seen.cause : 0));
    return problem == AUDIO_OK;
}
