"""Fair clustering of a graph or a table that is distributed among several organizations.

Three parties compute on replicated secret shares. This is secure against one semi-honest party;
any two together can reconstruct all data. The code has had no external audit. Read
docs/threat-model.md first.

Each layer imports only earlier ones: `channel`, `arithmetic`, `linalg`, `pipeline`, `study`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
