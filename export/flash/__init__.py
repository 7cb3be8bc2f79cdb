"""`edge-flash`: what a desktop makes to turn a Raspberry Pi into a wearable."""
