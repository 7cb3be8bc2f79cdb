"""What crosses the device boundary: events, their journal, the links and the receiver."""
