#include "data/audio/decoder_choice.h"

#include "base/files.h"
#include "data/audio/containers.h"
#include "data/audio/ffmpeg_module.h"

enum { MIN_RATE = 1000, MAX_RATE = 768000 };

/* The content decides. An MP3 may also start with junk, so one that is tagged or named so gets a second
 * chance. */
static AudioProblem open_content(Decoder *decoder, AudioFile file) {
    const bool tagged = skip_id3_tags(&decoder->bytes);
    if (starts_as_mp3(&decoder->bytes))
        return open_with_mpg123(decoder);
    if (range_has_text(&decoder->bytes, 0, "fLaC"))
        return open_with_flac(decoder);
    AudioProblem problem = inspect_container(&decoder->bytes);
    if (!problem)
        problem = open_with_sndfile(decoder);
    if (problem != AUDIO_UNRECOGNISED)
        return problem;
    problem = why_refused(&decoder->bytes);
    const MediaFormat *format = media_format_of(&decoder->bytes);
    if (format && ffmpeg_module())
        return is_cut_avi(&decoder->bytes) ? AUDIO_TRUNCATED : ffmpeg_module()->open(decoder, format);
    if (format && (format->kind != KIND_WAV || is_wav_of_rare_codec(&decoder->bytes)))
        return AUDIO_UNSUPPORTED;
    return problem == AUDIO_UNRECOGNISED && (tagged || has_extension(file.path, "mp3"))
               ? open_with_mpg123(decoder)
               : problem;
}

AudioProblem decoder_open(Decoder *decoder, AudioFile file) {
    *decoder = (Decoder){file};
    AudioProblem problem = range_open(&decoder->bytes, file);
    if (!problem)
        problem = open_content(decoder, file);
    const AudioFacts *facts = &decoder->facts;
    if (!problem && (facts->rate < MIN_RATE || facts->rate > MAX_RATE || facts->channels > MAX_CHANNELS))
        return AUDIO_PAST_LIMITS;
    return problem;
}
