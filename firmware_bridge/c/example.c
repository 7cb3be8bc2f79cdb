/* Reacts to alerts. On a microcontroller, getchar() is the UART and printf() is a buzzer.
 *
 *     cc -std=c99 example.c edge_link.c -o example
 *     stty -F /dev/ttyACM0 115200 raw -echo && ./example < /dev/ttyACM0
 */
#include <stdio.h>

#include "edge_link.h"

int main(void) {
    static edge_link_decoder decoder;
    edge_link_frame frame;
    int buzzing = 0;

    for (int byte; (byte = getchar()) != EOF;) {
        edge_link_type type = edge_link_feed(&decoder, (uint8_t)byte, &frame);
        if (type == EDGE_LINK_ALERT) {
            printf("buzz at %u%%\n", frame.as.alert.strength_percent);
            buzzing = 1;
        } else if (type == EDGE_LINK_HEARTBEAT) {
            /* Heartbeats end an alert, and make up for a notice that was damaged or is stale. */
            int alerting = frame.as.heartbeat.state == EDGE_LINK_ALERTING;
            if (alerting != buzzing)
                printf(alerting ? "buzz\n" : "quiet\n");
            buzzing = alerting;
        }
        fflush(stdout);
    }
    return 0;
}
