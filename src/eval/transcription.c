#include "src/eval/transcription.h"

#include "src/recognition/clip_edges.h"

#include <stdlib.h>

int64_t longest_clip_frames(const Request *request, Contour contour) {
    const double seconds = request->max_seconds == AUTO ? USUAL_CLIP_SECONDS : request->max_seconds;
    return max64((int64_t)(seconds / contour.frame_seconds), 1);
}

static SpokenClips stretches_of(const HeardRecording *heard, const TimedWords *words,
                                const Request *request) {
    Range *frames = frames_of_words(words);
    const SpokenClips clips =
        clips_of_speech(heard->contour, frames, words->count, longest_clip_frames(request, heard->contour));
    free(frames);
    return clips;
}

static char *text_of(const HeardRecording *heard, const Vocabulary *vocabulary, const TimedWords *words,
                     Range run) {
    const int64_t first = words->items[run.begin].emissions.begin,
                  end = words->items[run.end - 1].emissions.end;
    return spell_emissions(vocabulary, heard->emissions.items + first, end - first);
}

Transcription transcription_of(const HeardRecording *heard, const Vocabulary *vocabulary, bool by_stretch,
                               const Request *request) {
    Transcription transcription = {
        spell_emissions(vocabulary, heard->emissions.items, heard->emissions.count),
        time_words(vocabulary, &heard->emissions, heard->clock)};
    const TimedWords *words = &transcription.words;
    SpokenClips clips = by_stretch ? stretches_of(heard, words, request) : (SpokenClips){0};
    if (!by_stretch)
        APPEND(&clips, (SpokenClip){{0, heard->contour.frames}, {0, words->count}});
    for (const SpokenClip *clip = clips.items; clip < clips.items + clips.count; clip++) {
        const double confidence = rounded_figure(mean_confidence(words, clip->words));
        if (confidence >= request->min_confidence)
            APPEND(&transcription,
                   (TranscriptionRow){samples_in_file(heard, clip->frames), clip->words,
                                      by_stretch ? text_of(heard, vocabulary, words, clip->words)
                                                 : copy_string(transcription.text),
                                      confidence});
    }
    free(clips.items);
    return transcription;
}

void transcription_free(Transcription *transcription) {
    for (int64_t i = 0; i < transcription->count; i++)
        free(transcription->items[i].text);
    free(transcription->items);
    free(transcription->text);
    timed_words_free(&transcription->words);
}

json_t *words_json(const TimedWords *words, Range run) {
    json_t *list = json_array();
    for (int64_t i = run.begin; i < run.end; i++) {
        const TimedWord *word = &words->items[i];
        json_array_append_new(list, json_pack("{s:o, s:f, s:f, s:f}", "word", json_text(word->text), "start",
                                              word->start, "end", word->end, "confidence",
                                              rounded_figure(word->confidence)));
    }
    return list;
}
