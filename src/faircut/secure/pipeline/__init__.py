"""Layer 4: fair clustering on secrets.

Control flow depends only on the public `ProtocolParameters` and on the opened bits.
"""
