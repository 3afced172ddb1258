"""Layer 2: fixed-point arithmetic on secret-shared arrays.

`values` defines the array types and the `Arithmetic` interface. `replicated` implements it on
shares (with `comparison` and `routing`), and `counting` only accumulates the communication cost.
"""
