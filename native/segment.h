/* Cutting the frames into stretches of speech. */
#ifndef VSE_SEGMENT_H
#define VSE_SEGMENT_H

#include "vse.h"

#define SPEECH_PROBABILITY 0.5f

struct segmenter {
    /* Two buffers, since the next segment may open in the block that closes this one. */
    vse_frame buffers[2][VSE_SEGMENT_FRAMES];
    int open_buffer;
    int64_t first_frame;
    size_t count, pause; /* frames held, and how many at their end are not speech */
    vse_segment closed;
};

/* Each returns the segment that it closed, if any. */
const vse_segment *vse_segment_frame(struct segmenter *s, int64_t number, const vse_frame *frame);
const vse_segment *vse_segment_close(struct segmenter *s);

#endif
