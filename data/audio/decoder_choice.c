/* The small libraries read the files that they are known to get right, and FFmpeg reads the rest. */
#include "data/audio/decoder_choice.h"

#include "base/files.h"
#include "data/audio/containers.h"
#include "data/audio/ffmpeg_module.h"
#include "data/audio/ogg_pages.h"

enum { MIN_RATE = 1000, MAX_RATE = 768000 };

static AudioProblem open_ogg(Decoder *decoder, bool *is_cut) {
    const OggSurvey survey = survey_ogg(&decoder->bytes);
    *is_cut = survey.is_cut;
    if (survey.end == 0)
        return AUDIO_BAD_HEADER;
    if (!survey.is_regular)
        return AUDIO_NEEDS_FFMPEG;
    if (!survey.has_audio) /* libsndfile leaks memory if the headers are cut */
        return survey.is_cut ? AUDIO_TRUNCATED : AUDIO_NO_SAMPLES;
    decoder->bytes.size = survey.end;
    return open_with_sndfile(decoder);
}

/* The content decides. An MP3 may also start with junk, so one that is tagged or named so gets a second
 * chance. */
static AudioProblem open_without_ffmpeg(Decoder *decoder, bool *is_cut) {
    ByteRange *bytes = &decoder->bytes;
    const bool may_be_mp3 = skip_id3_tags(bytes) || has_extension(decoder->file.path, "mp3");
    *is_cut = is_cut_container(bytes);
    mend_wav_size(bytes);
    if (unwrap_mp3(bytes) || is_mp3_frame(bytes, 0))
        return open_with_mpg123(decoder);
    if (range_has_text(bytes, 0, "fLaC"))
        return open_with_flac(decoder);
    if (range_has_text(bytes, 0, "OggS"))
        return open_ogg(decoder, is_cut);
    if (is_shorten(bytes))
        return AUDIO_SHORTEN;
    const AudioProblem problem = open_with_sndfile(decoder);
    return problem && may_be_mp3 && !media_format_of(bytes) ? open_with_mpg123(decoder) : problem;
}

/* `problem` is what came of the other libraries. */
static AudioProblem open_with_ffmpeg(Decoder *decoder, AudioProblem problem) {
    const MediaFormat *format = media_format_of(&decoder->bytes);
    if (!problem && !format)
        return AUDIO_OK;
    const FfmpegModule *module = ffmpeg_module();
    if (module && !format)
        format = media_format_named(module->guess_demuxer(&decoder->bytes));
    if (module && !format && problem == AUDIO_NEEDS_FFMPEG)
        return AUDIO_UNSUPPORTED;
    if (!module || !format)
        return problem == AUDIO_UNRECOGNISED ? why_refused(&decoder->bytes, format != NULL) : problem;
    decoder_reset(decoder);
    drop_id3v1_tag(&decoder->bytes);
    return module->open(decoder, format);
}

static AudioProblem open_content(Decoder *decoder) {
    bool is_cut;
    AudioProblem problem = open_without_ffmpeg(decoder, &is_cut);
    if (problem == AUDIO_UNRECOGNISED || problem == AUDIO_NEEDS_FFMPEG || decoder->is_second_choice)
        problem = open_with_ffmpeg(decoder, problem);
    decoder->facts.is_cut |= is_cut;
    return problem;
}

AudioProblem decoder_open(Decoder *decoder, AudioFile file) {
    *decoder = (Decoder){file};
    AudioProblem problem = range_open(&decoder->bytes, file);
    if (!problem)
        problem = open_content(decoder);
    const AudioFacts *facts = &decoder->facts;
    if (!problem && (facts->rate < MIN_RATE || facts->rate > MAX_RATE || facts->channels > MAX_CHANNELS))
        return AUDIO_PAST_LIMITS;
    return problem;
}
