"""The wearable around the detector: microphone, button, LED, settings and the service."""
