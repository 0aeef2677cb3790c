"""The receipt model, its codec, the store, and other formats in and out."""
