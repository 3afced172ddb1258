"""Tables: ``grid`` opens a file as cells, and ``table`` applies the grammar to them."""
