/* FLAC goes to libFLAC itself: libsndfile takes only 8, 16 and 24 bits, and does not look at a frame's rate.
 */
#include "data/audio/decoder.h"

#include "base/alloc.h"
#include "data/audio/flac_frames.h"
#include "data/audio/scan_cache.h"

#include <FLAC/stream_decoder.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    FLAC__StreamDecoder *flac;
    FlacStream stream;
    int64_t next_frame; /* after the last that was sound */
    bool follows_damage;
} Reader;

static FLAC__StreamDecoderReadStatus bytes_read(const FLAC__StreamDecoder *flac, FLAC__byte *bytes,
                                                size_t *count, void *decoder) {
    (void)flac;
    *count = (size_t)range_read(&((Decoder *)decoder)->bytes, bytes, (int64_t)*count);
    return *count ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                  : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

/* The library goes on at the next frame. For some of those that are lost, it gives silence first. */
static void take_damage(const FLAC__StreamDecoder *flac, FLAC__StreamDecoderErrorStatus status,
                        void *decoder) {
    (void)flac;
    (void)status;
    ((Reader *)((Decoder *)decoder)->library)->follows_damage = true;
}

static FLAC__StreamDecoderWriteStatus take_frame(const FLAC__StreamDecoder *flac, const FLAC__Frame *frame,
                                                 const FLAC__int32 *const planes[], void *context) {
    (void)flac;
    Decoder *decoder = context;
    const Reader *reader = decoder->library;
    const FLAC__FrameHeader *header = &frame->header;
    const int64_t channels = header->channels, frames = header->blocksize,
                  first = (int64_t)header->number.sample_number - reader->stream.first.samples.begin;
    if ((int64_t)header->sample_rate != decoder->facts.rate || channels != decoder->facts.channels)
        note_fault(decoder, AUDIO_FORMAT_CHANGES);
    if (first < reader->next_frame)
        note_fault(decoder, AUDIO_JOINED);
    if (decoder->fault)
        return FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
    const float scale = ldexpf(1, 1 - (int)header->bits_per_sample);
    begin_decoded(decoder, first);
    float *samples = extend_decoded(decoder, frames);
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t i = 0; i < frames; i++)
            samples[i * channels + channel] = scale * (float)planes[channel][i];
    return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static bool decode_more(Decoder *decoder) {
    Reader *reader = decoder->library;
    if (FLAC__stream_decoder_get_state(reader->flac) == FLAC__STREAM_DECODER_END_OF_STREAM ||
        !FLAC__stream_decoder_process_single(reader->flac))
        return false;
    const Range piece = decoder->decoded.frames;
    if (piece.end == piece.begin)
        return true;
    if (reader->follows_damage)
        note_damage(decoder, (Range){reader->next_frame, piece.end});
    reader->follows_damage = false;
    reader->next_frame = piece.end;
    return true;
}

/* Short files of one length that were joined look like one of them. To find that out when they are measured
 * would mean reading all of every corpus of clips. */
static int64_t seek(Decoder *decoder, int64_t frame) {
    Reader *reader = decoder->library;
    if (decoder->wanted.end > 0 && !is_long_file(decoder->facts) &&
        !flac_frames_are_in_order(&decoder->bytes, &reader->stream))
        note_fault(decoder, AUDIO_JOINED);
    const int64_t origin = reader->stream.first.samples.begin;
    const FlacFrame found = flac_frame_before(&decoder->bytes, &reader->stream, origin + frame);
    REQUIRE(FLAC__stream_decoder_flush(reader->flac));
    decoder->bytes.position = found.offset;
    reader->next_frame = found.samples.begin - origin;
    return decoder->position = frame;
}

static void close_file(Decoder *decoder) {
    Reader *reader = decoder->library;
    FLAC__stream_decoder_delete(reader->flac);
    free(reader);
}

AudioProblem open_with_flac(Decoder *decoder) {
    FlacStream stream;
    const AudioProblem problem = survey_flac(&decoder->bytes, &stream);
    if (problem)
        return problem;
    if (stream.bits > (int)FLAC__REFERENCE_CODEC_MAX_BITS_PER_SAMPLE)
        return AUDIO_UNSUPPORTED;
    Reader *reader = decoder->library = NEW(Reader, 1);
    *reader = (Reader){FLAC__stream_decoder_new(), stream};
    decoder->facts = stream.facts;
    decoder->unsure_frames = stream.last.samples.end - stream.last.samples.begin;
    decoder->seek = seek;
    decoder->read = read_decoded;
    decoder->decode_more = decode_more;
    decoder->close = close_file;
    hide_flac_length(&decoder->bytes);
    REQUIRE(reader->flac && FLAC__stream_decoder_init_stream(reader->flac, bytes_read, NULL, NULL, NULL, NULL,
                                                             take_frame, NULL, take_damage,
                                                             decoder) == FLAC__STREAM_DECODER_INIT_STATUS_OK);
    return FLAC__stream_decoder_process_until_end_of_metadata(reader->flac) ? AUDIO_OK : AUDIO_BAD_HEADER;
}
