/* Print each stretch of speech in a stream of 16 kHz float samples:
 *
 *     sox talk.wav -t f32 -r 16000 -c 1 - | ./segments
 */
#include <stdio.h>
#include <stdlib.h>

#include "vse.h"

static void print(const vse_segment *segment) {
    if (segment)
        printf("%.2f s: f0 %.1f Hz, MCEP0 %.2f\n", segment->first_frame * 0.01,
               segment->features.f0, segment->features.mcep0);
}

int main(void) {
    void *memory = malloc(vse_size());
    if (!memory)
        return 1;
    vse_core *core = vse_init(memory);
    vse_output out = {0};
    float block[1600];
    size_t count;
    while ((count = fread(block, sizeof *block, 1600, stdin)) > 0)
        for (size_t used = 0; used < count; print(out.segment))
            used += vse_feed(core, block + used, count - used, &out);
    while (vse_finish(core, &out))
        print(out.segment);
    free(memory);
    return 0;
}
