#include "src/engine/decoded_clips.h"

#include "base/alloc.h"
#include "src/corpus/references.h"

#include <stdlib.h>

void decoded_clips_clear(DecodedClips *decoded) {
    string_list_free(&decoded->references);
    string_list_free(&decoded->answers);
    comparison_free(&decoded->comparison);
    *decoded = (DecodedClips){decoded->vocabulary};
}

static void add_errors(TranscriptErrors *sum, ErrorCounts counts) {
    sum->word_errors += counts.word_errors;
    sum->words += counts.words;
    sum->character_errors += counts.character_errors;
    sum->characters += counts.characters;
}

void decoded_clips_start(DecodedClips *decoded, const ClipList *clips, bool counts_unheard) {
    decoded_clips_clear(decoded);
    const ScriptSurvey survey = survey_clips(clips);
    decoded->comparison = comparison_of(decoded->vocabulary, &survey);
    for (int64_t corpus = 0; counts_unheard && clips->scores_unheard && corpus < clips->corpora; corpus++) {
        const Recordings *recordings = &clips->recordings[corpus];
        for (int64_t i = 0; i < recordings->count; i++)
            if (is_unheard(recordings, i))
                add_errors(&decoded->errors[corpus],
                           errors_between(&decoded->comparison, written_transcript(recordings, i), ""));
    }
}

void finish_clip(DecodedClips *decoded, const ClipList *clips, int64_t index, bool keeps_text) {
    char *answer = finish_decoding(&decoded->clip, decoded->vocabulary);
    ComparedTexts texts = compare_texts(&decoded->comparison, clip_transcript(clips, index), answer);
    add_errors(&decoded->errors[clips->items[index].corpus], texts.errors);
    if (keeps_text) {
        string_list_take(&decoded->references, copy_string(texts.reference));
        string_list_take(&decoded->answers, copy_string(texts.answer));
    }
    compared_texts_free(&texts);
    free(answer);
}
