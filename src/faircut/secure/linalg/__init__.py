"""Layer 3: linear algebra on secrets. A block stores one vector per row."""
