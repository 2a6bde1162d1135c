#include "src/alignment/hearing.h"

#include "src/recognition/clip_edges.h"

#include <math.h>
#include <stdlib.h>

/* In seconds. */
#define SHORT_PAUSE 0.2
#define LONG_PAUSE 0.45
#define UNCLEAR_SOUND 0.19 /* enough for a letter or two */

#define TEMPERATURE 1.5f /* models are too sure of themselves */

typedef struct {
    const Alphabet *alphabet;
    const Transcript *transcript;
    Contour contour;
    Hearing hearing;
    int64_t silent_since; /* the end of the last letter */
    bool is_after_word;
} Listener;

/* A run of frames with the same best token. */
typedef struct {
    const Choice *best, *choices; /* of the first */
    Range frames;
} Spike;

/* Nothing for the blank and other special tokens. */
static const char *form_of(const Alphabet *alphabet, int32_t token) {
    const char *form = alphabet->forms.items[token];
    return token_with_form(alphabet, span_of(form)) >= 0 ? form : "";
}

/* The character that has `place` others before it, not counting spaces; or 0. */
static int32_t character_at(const char *form, int64_t place) {
    while (*form) {
        const int32_t character = take_character(&form);
        if (character != ' ' && place-- == 0)
            return character;
    }
    return 0;
}

/* Of the frames since the last letter. Within a word they need no symbol. */
static void add_gap(Listener *listener, int64_t end, bool is_outermost) {
    Hearing *hearing = &listener->hearing;
    const Range gap = {listener->silent_since, end};
    const double pause = is_outermost ? LONG_PAUSE : pause_seconds(listener->contour, gap);
    const HeardKind kind = pause >= LONG_PAUSE    ? GAP_LONG_PAUSE
                           : pause >= SHORT_PAUSE ? GAP_SHORT_PAUSE
                                                  : GAP_WORD;
    const bool is_unclear = loud_seconds(listener->contour, gap) > UNCLEAR_SOUND;
    if (hearing->count > 0)
        hearing->items[hearing->count - 1].is_unclear = is_unclear;
    if (kind != GAP_WORD || listener->is_after_word)
        APPEND(hearing, (Heard){kind, .frames = gap, .is_unclear = is_unclear});
    listener->is_after_word = false;
}

/* Each of a frame's choices offers the letter that it has at this place. */
static Range add_guesses(Listener *listener, const Choice *choice, int64_t place) {
    Hearing *hearing = &listener->hearing;
    const int64_t first = hearing->guesses.count;
    float total = 0;
    do {
        const int32_t character = character_at(form_of(listener->alphabet, choice->token), place);
        const Guess guess = {letter_of(listener->transcript, character),
                             expf(choice->log_probability / TEMPERATURE)};
        total += character ? guess.probability : 0;
        if (guess.letter != NO_LETTER)
            APPEND(&hearing->guesses, guess);
    } while (!(choice++)->ends_frame);
    for (int64_t i = first; i < hearing->guesses.count; i++)
        hearing->guesses.items[i].probability /= total;
    return (Range){first, hearing->guesses.count};
}

/* Of a token with several letters, the first has all the frames. */
static void add_spike(Listener *listener, Spike spike) {
    int64_t place = 0;
    for (const char *form = form_of(listener->alphabet, spike.best->token); *form;) {
        const int32_t character = take_character(&form);
        if (character == ' ') {
            listener->is_after_word = true;
            continue;
        }
        add_gap(listener, spike.frames.begin, listener->hearing.count == 0);
        const Range guesses = add_guesses(listener, spike.choices, place++);
        APPEND(&listener->hearing,
               (Heard){HEARD_LETTER, letter_of(listener->transcript, character), spike.frames, guesses});
        listener->silent_since = spike.frames.begin = spike.frames.end;
    }
}

/* Moves past the choices of one frame. */
static Spike take_frame(const Choice **cursor, int64_t frame) {
    Spike spike = {*cursor, *cursor, {frame, frame + 1}};
    do
        spike.best = (*cursor)->log_probability > spike.best->log_probability ? *cursor : spike.best;
    while (!((*cursor)++)->ends_frame);
    return spike;
}

Hearing hearing_of(const Alphabet *alphabet, const Transcript *transcript, const Choices *choices,
                   Contour contour) {
    Listener listener = {alphabet, transcript, contour};
    const Choice *cursor = choices->items;
    for (int64_t frame = 0; frame < contour.frames;) {
        Spike spike = take_frame(&cursor, frame++);
        for (const Choice *next = cursor;
             frame < contour.frames && take_frame(&next, frame).best->token == spike.best->token;
             cursor = next)
            spike.frames.end = ++frame;
        add_spike(&listener, spike);
    }
    add_gap(&listener, contour.frames, true);
    return listener.hearing;
}

void hearing_free(Hearing *hearing) {
    free(hearing->items);
    free(hearing->guesses.items);
    *hearing = (Hearing){0};
}
