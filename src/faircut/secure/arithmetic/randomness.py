"""Secret randomness: AES-256 in counter mode, with keys from the operating system."""

import math
import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

KEY_BYTES = 32
_ZEROS = memoryview(bytes(1 << 16))


class RandomStream:
    """Uniform values. Streams with the same key return the same values for the same calls."""

    def __init__(self, key: bytes | None = None) -> None:
        self.key = secrets.token_bytes(KEY_BYTES) if key is None else key
        # A key is used for one stream in one run, so the counter can start at zero.
        self._cipher = Cipher(algorithms.AES(self.key), modes.CTR(bytes(16))).encryptor()

    def draw_bytes(self, shape: tuple[int, ...]) -> np.ndarray:
        size = math.prod(shape)
        buffer = np.empty(size + 16, dtype=np.uint8)  # update_into requires one extra block
        for start in range(0, size, len(_ZEROS)):
            self._cipher.update_into(_ZEROS[: size - start], buffer[start:].data)
        return buffer[:size].reshape(shape)

    def draw_words(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return integers modulo 2^64."""
        return self.draw_bytes((8 * math.prod(shape),)).view("<u8").reshape(shape)

    def draw_permutation(self, size: int) -> np.ndarray:
        """Sort random keys, and retry on a collision so that the result is exactly uniform."""
        while True:
            keys = self.draw_words((size,))
            order = np.argsort(keys)
            if np.diff(keys[order]).all():
                return order
