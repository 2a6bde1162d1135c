#include "data/audio/ffmpeg/codec.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

/* FFmpeg's own Speex decoder gives twice too many samples in version 7. */
static const AVCodec *find_codec(enum AVCodecID id) {
    return id == AV_CODEC_ID_SPEEX && LIBAVCODEC_VERSION_MAJOR == 61
               ? avcodec_find_decoder_by_name("libspeex")
               : avcodec_find_decoder(id);
}

/* Not MP3 or AAC: some encoders write theirs wrong. */
static bool has_checksums(enum AVCodecID id) {
    return id == AV_CODEC_ID_FLAC || id == AV_CODEC_ID_WAVPACK || id == AV_CODEC_ID_AC3 ||
           id == AV_CODEC_ID_EAC3;
}

bool codec_open(Codec *codec, const AVStream *track, AudioFacts *facts) {
    const AVCodec *kind = find_codec(track->codecpar->codec_id);
    if (!kind)
        return false;
    AVCodecContext *context = avcodec_alloc_context3(kind);
    *codec = (Codec){context, av_frame_alloc(), facts};
    REQUIRE(context && codec->frame && avcodec_parameters_to_context(context, track->codecpar) >= 0);
    context->pkt_timebase = track->time_base;
    context->request_sample_fmt = AV_SAMPLE_FMT_FLT;
    context->thread_count = 1;
    context->err_recognition = has_checksums(kind->id) ? AV_EF_CRCCHECK | AV_EF_EXPLODE : 0;
    if (avcodec_open2(context, kind, NULL) < 0)
        codec_close(codec);
    return codec->context != NULL;
}

void codec_close(Codec *codec) {
    avcodec_free_context(&codec->context);
    av_frame_free(&codec->frame);
}

bool codec_is_stateless(const Codec *codec) {
    const enum AVCodecID id = codec->context ? codec->context->codec_id : AV_CODEC_ID_NONE;
    return id == AV_CODEC_ID_FLAC || id == AV_CODEC_ID_ALAC || id == AV_CODEC_ID_WAVPACK;
}

static int channels_of(const AVFrame *frame) {
#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
    return frame->ch_layout.nb_channels;
#else
    return frame->channels;
#endif
}

#define CONVERT(Type, scale, zero)      \
    for (int64_t i = 0; i < count; i++) \
    samples[i * step] = (float)((const Type *)plane)[i] * (scale) - (zero)

static void convert(const void *plane, enum AVSampleFormat type, int64_t count, float *samples,
                    int64_t step) {
    switch (av_get_packed_sample_fmt(type)) {
    case AV_SAMPLE_FMT_U8:
        CONVERT(uint8_t, 0x1p-7f, 1);
        break;
    case AV_SAMPLE_FMT_S16:
        CONVERT(int16_t, 0x1p-15f, 0);
        break;
    case AV_SAMPLE_FMT_S32:
        CONVERT(int32_t, 0x1p-31f, 0);
        break;
    case AV_SAMPLE_FMT_S64:
        CONVERT(int64_t, 0x1p-63f, 0);
        break;
    case AV_SAMPLE_FMT_DBL:
        CONVERT(double, 1, 0);
        break;
    default:
        CONVERT(float, 1, 0);
    }
}

static void interleave(const AVFrame *frame, float *samples) {
    const int64_t channels = channels_of(frame),
                  planes = av_sample_fmt_is_planar(frame->format) ? channels : 1;
    for (int64_t plane = 0; plane < planes; plane++)
        convert(frame->extended_data[plane], frame->format, frame->nb_samples * channels / planes,
                samples + plane, planes);
}

/* A broadcast may change from stereo to 5.1 and back. Each of the file's channels then gets their mean. */
static void keep_frame(const AVFrame *frame, Decoder *keeper) {
    const int64_t found = channels_of(frame), wanted = keeper->facts.channels;
    float *samples = extend_decoded(keeper, frame->nb_samples);
    if (found == wanted) {
        interleave(frame, samples);
        return;
    }
    float *all = NEW(float, frame->nb_samples *found);
    interleave(frame, all);
    for (int64_t i = 0; i < frame->nb_samples; i++) {
        float sum = 0;
        for (int64_t channel = 0; channel < found; channel++)
            sum += all[i * found + channel];
        for (int64_t channel = 0; channel < wanted; channel++)
            samples[i * wanted + channel] = sum / (float)found;
    }
    free(all);
}

static bool keeps_rate(AudioFacts *facts, int rate, int channels) {
    if (facts->channels == 0) {
        facts->rate = rate;
        facts->channels = (int16_t)channels;
    }
    return rate == facts->rate;
}

/* Adds to the yield. */
static void decode_packet(Codec *codec, const AVPacket *packet, Decoder *keeper, Yield *yield) {
    AVFrame *frame = codec->frame;
    int status = avcodec_send_packet(codec->context, packet);
    while (status >= 0 && (status = avcodec_receive_frame(codec->context, frame)) >= 0) {
        if (yield->frames == 0)
            yield->time = frame->pts;
        yield->frames += frame->nb_samples;
        if (!keeps_rate(codec->facts, frame->sample_rate, channels_of(frame)))
            yield->problem = AUDIO_FORMAT_CHANGES;
        else if (keeper)
            keep_frame(frame, keeper);
    }
    /* Some packets hold a whole frame and then junk, such as a tag. */
    if (status != AVERROR(EAGAIN) && status != AVERROR_EOF && yield->frames == 0)
        yield->problem = status == AVERROR_PATCHWELCOME ? AUDIO_UNSUPPORTED : AUDIO_DAMAGED;
}

/* ---- AMR. In a pause, a phone sends frames with no speech. FFmpeg refuses those, so they become silence
 * here. ---- */

typedef struct {
    int rate;
    int speech_types;  /* the first so many */
    uint8_t sizes[16]; /* by type: the bytes after a frame's first (RFC 4867) */
} AmrBand;

static const AmrBand NARROW_BAND = {8000, 8, {12, 13, 15, 17, 19, 20, 26, 31, 5}},
                     WIDE_BAND = {16000, 9, {17, 23, 32, 36, 40, 46, 50, 58, 60, 5}};

static void decode_amr(Codec *codec, const AmrBand *band, const AVPacket *packet, Decoder *keeper,
                       Yield *yield) {
    enum { FRAMES_A_SECOND = 50 };
    const int64_t pause = band->rate / FRAMES_A_SECOND;
    AVPacket *piece = av_packet_clone(packet);
    REQUIRE(piece);
    for (int offset = 0; offset < packet->size; offset += piece->size) {
        const int type = packet->data[offset] >> 3 & 0xf;
        piece->size = FFMIN(1 + band->sizes[type], packet->size - offset);
        if (type < band->speech_types) {
            decode_packet(codec, piece, keeper, yield);
        } else {
            yield->time = yield->frames == 0 ? packet->pts : yield->time;
            yield->frames += pause;
            if (!keeps_rate(codec->facts, band->rate, 1))
                yield->problem = AUDIO_FORMAT_CHANGES;
            else if (keeper)
                memset(extend_decoded(keeper, pause), 0,
                       (size_t)(pause * codec->facts->channels) * sizeof(float));
        }
        piece->data += piece->size;
        av_packet_free_side_data(piece); /* it was for the packet's start */
    }
    av_packet_free(&piece);
}

Yield codec_decode(Codec *codec, const AVPacket *packet, Decoder *keeper) {
    const enum AVCodecID id = codec->context->codec_id;
    const AmrBand *band = id == AV_CODEC_ID_AMR_NB   ? &NARROW_BAND
                          : id == AV_CODEC_ID_AMR_WB ? &WIDE_BAND
                                                     : NULL;
    Yield yield = {0, AV_NOPTS_VALUE};
    if (band && packet)
        decode_amr(codec, band, packet, keeper, &yield);
    else
        decode_packet(codec, packet, keeper, &yield);
    if (yield.problem)
        yield.frames = codec->last_size;
    else if (yield.frames > 0)
        codec->last_size = yield.frames;
    return yield;
}

/* A fresh codec would leave out as much as the track does at its start, which may be seconds. */
void codec_start_in_mid_stream(Codec *codec, const AVPacket *packet) {
    enum { NOTE_BYTES = 10 }; /* how many samples to leave out at each end, and why */
    AVPacket *copy = av_packet_clone(packet);
    REQUIRE(copy);
    av_packet_free_side_data(copy);
    uint8_t *note = av_packet_new_side_data(copy, AV_PKT_DATA_SKIP_SAMPLES, NOTE_BYTES);
    REQUIRE(note);
    memset(note, 0, NOTE_BYTES);
    note[0] = 1; /* version 9 takes 0 for no answer */
    codec_decode(codec, copy, NULL);
    av_packet_free(&copy);
}
