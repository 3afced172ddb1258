"""Layer 1: identities (`identity`), connections (`tls`) and messages (`frames`).

All cryptography here comes from `ssl` and `cryptography`.
"""
