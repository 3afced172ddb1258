"""Layer 5: the members, their inputs, and who receives the labels.

`schema` and `validation` define the study file, which `drafting` creates and `disclosure`
describes. `files` and `columns` read a member's data, and `packets` splits it into shares.
`session` runs one member, with a `server` if it is a party and as a `client` otherwise.
`workflow`, `local` and `estimate` are the entry points.
"""
