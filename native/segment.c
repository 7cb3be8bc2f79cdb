#include "segment.h"

enum {
    CLOSING_PAUSE = 16, /* frames; any longer and an alert could be half a second late */
    LONG_SEGMENT = 200, /* past this, a cut between words is better than a forced one at 3 s */
    SHORT_PAUSE = 4,
    FEWEST_FRAMES = 10, /* under this it was a click */
};

const vse_segment *vse_segment_close(struct segmenter *s) {
    const vse_frame *frames = s->buffers[s->open_buffer];
    size_t count = s->count - s->pause;
    s->count = s->pause = 0;
    if (count < FEWEST_FRAMES)
        return NULL;
    vse_features features = vse_summarise(frames, count);
    if (!(features.voiced_s > 0)) /* a breath or a rustle */
        return NULL;
    s->closed = (vse_segment){s->first_frame, count, frames, features};
    s->open_buffer = !s->open_buffer;
    return &s->closed;
}

const vse_segment *vse_segment_frame(struct segmenter *s, int64_t number, const vse_frame *frame) {
    bool speech = frame->vad > SPEECH_PROBABILITY;
    if (s->count == 0) {
        if (!speech)
            return NULL;
        s->first_frame = number;
    }
    s->buffers[s->open_buffer][s->count++] = *frame;
    s->pause = speech ? 0 : s->pause + 1;
    size_t closing_pause = s->count - s->pause >= LONG_SEGMENT ? SHORT_PAUSE : CLOSING_PAUSE;
    if (s->pause >= closing_pause || s->count == VSE_SEGMENT_FRAMES)
        return vse_segment_close(s);
    return NULL;
}
