"""Jobs as functions: a typed request in, a typed result out, and no printing."""
