/* libFuzzer's target for the C decoder. */
#include <assert.h>
#include <stddef.h>
#include <string.h>

/* The source itself, to borrow its CRC: a fuzzer alone would seldom get past that. */
#include "edge_link.c"

static edge_link_type feed(edge_link_decoder *decoder, const uint8_t *bytes, size_t size) {
    edge_link_type type = EDGE_LINK_NONE;
    for (size_t i = 0; i < size; i++) {
        edge_link_frame frame;
        type = edge_link_feed(decoder, bytes[i], &frame);
        if (type != EDGE_LINK_NONE && type != EDGE_LINK_OTHER_VERSION)
            assert(frame.data + frame.data_size <= decoder->bytes + EDGE_LINK_MAX_FRAME);
    }
    return type;
}

static void feed_as_a_sound_frame(edge_link_decoder *decoder, const uint8_t *body, size_t size) {
    uint8_t wire[EDGE_LINK_MAX_FRAME + 2] = {0};
    if (size > EDGE_LINK_MAX_FRAME - 1 - CRC_SIZE)
        return;
    memcpy(wire + 2, body, size);
    uint32_t crc = crc32(body, (unsigned)size);
    for (unsigned i = 0; i < CRC_SIZE; i++)
        wire[2 + size + i] = (uint8_t)(crc >> 8 * i);
    size_t end = 2 + size + CRC_SIZE;
    for (size_t at = end - 1, next = end; at > 0; at--) {
        if (wire[at] == 0) {
            wire[at] = (uint8_t)(next - at);
            next = at;
        }
    }
    feed(decoder, wire, end + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const uint8_t close[] = {0, 0x08, 0x17, 0x34, 0x12, 0x58, 0xee, 0xbb, 0xae, 0};
    edge_link_decoder decoder = {{0}, 0};
    feed(&decoder, bytes, size);
    feed_as_a_sound_frame(&decoder, bytes, size);
    feed(&decoder, bytes, size);
    assert(feed(&decoder, close, sizeof close) == EDGE_LINK_CLOSE);
    return 0;
}
