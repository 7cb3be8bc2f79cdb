"""The C core: samples in, measurements out."""
