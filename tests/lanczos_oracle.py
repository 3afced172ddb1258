"""The unnormalized Lanczos method in plain Python integers, one entry at a time."""

from operator import mul


class WraparoundError(Exception):
    """A result exceeds the modulus. The arguments are the Lanczos step and the required bits."""


def run_reference_lanczos(matrix, start, step_count, decimals, modulus):
    """Return the lists α, γ and the columns of V, for a matrix given as a list of rows."""
    one, max_magnitude, step = 10**decimals, modulus // 2, 1

    def check_range(*values):
        if any(not -max_magnitude <= value <= max_magnitude for value in values):
            raise WraparoundError(step, (2 * max(map(abs, values)) + 1).bit_length())
        return list(values)

    def compute_inner_product(x, y):
        return check_range(sum(map(mul, x, y, strict=False)))[0] // one

    def scale_vector(a, x):
        return [product // one for product in check_range(*(a * entry for entry in x))]

    def divide_scalars(a, b):
        return check_range(a * one)[0] // b

    vectors, alphas, gammas = [[0] * len(start), check_range(*start)], [], [0]
    squared_norm = compute_inner_product(start, start)
    for step in range(1, step_count + 1):
        previous, v = vectors[-2:]
        w = check_range(*(sum(map(mul, row, v, strict=False)) for row in matrix))
        alphas.append(divide_scalars(compute_inner_product(v, w), squared_norm))
        if step == step_count:
            break
        terms = w, scale_vector(alphas[-1], v), scale_vector(gammas[-1], previous)
        next_vector = check_range(*(a - b - c for a, b, c in zip(*terms, strict=True)))
        squared_norm, divisor = compute_inner_product(next_vector, next_vector), squared_norm
        if squared_norm == 0:
            break
        gammas.append(divide_scalars(squared_norm, divisor))
        vectors.append(next_vector)
    return alphas, gammas[1:], vectors[1:]
