"""The fast RSA decoder. Start at `decoder.py`."""
