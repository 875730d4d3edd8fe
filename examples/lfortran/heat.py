"""Calls the differentiated heat solver through ctypes, and checks its derivatives.

Usage: python3 heat.py ./libheat.so
"""

import ctypes
import math
import sys

POINTS, STEPS, DX, DT = 24, 40, 0.1, 0.004

Vector = list[float]


def call(library: ctypes.CDLL, name: str, *vectors: Vector) -> list[Vector]:
    """Passes copies of the vectors, and returns them as the routine left them."""
    arrays = [(ctypes.c_double * len(vector))(*vector) for vector in vectors]
    library[name](POINTS, STEPS, ctypes.c_double(DX), ctypes.c_double(DT), *arrays)
    return [list(array) for array in arrays]


def dot(left: Vector, right: Vector) -> float:
    return sum(x * y for x, y in zip(left, right, strict=True))


def check(what: str, got: Vector, expected: Vector, tolerance: float) -> None:
    if not all(abs(x - y) <= tolerance for x, y in zip(got, expected, strict=True)):
        sys.exit(f"FAIL {what}: got {got}, expected {expected}")


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    first = [math.exp(-((i - 9) ** 2) / 8) for i in range(POINTS)]
    d_first = [math.cos(1.7 * i) for i in range(POINTS)]
    weights = [math.sin(0.3 * i) for i in range(POINTS)]
    diffusivity, d_diffusivity, zeros = 0.8, 0.5, [0.0] * POINTS

    def solve(step: float) -> Vector:
        moved = [x + step * dx for x, dx in zip(first, d_first, strict=True)]
        changed = diffusivity + step * d_diffusivity
        return call(library, "heat_primal", moved, [changed], zeros)[-1]

    inputs = first, d_first, [diffusivity], [d_diffusivity]
    *_, last, tangent = call(library, "heat_jvp", *inputs, zeros, zeros)
    step = 1e-6
    pairs = zip(solve(step), solve(-step), strict=True)
    check("the JVP's primal", last, solve(0), 1e-14)
    check("the JVP", tangent, [(up - down) / (2 * step) for up, down in pairs], 1e-8)

    inputs = first, zeros, [diffusivity], [0.0]
    results = call(library, "heat_vjp", *inputs, zeros, weights)
    _, by_first, _, [by_diffusivity], last, seed = results
    along = dot(by_first, d_first) + by_diffusivity * d_diffusivity
    check("the VJP's primal", last, solve(0), 1e-14)
    check("the VJP", [along], [dot(weights, tangent)], 1e-12)
    check("the seed", seed, zeros, 0)

    print(f"The weighted sum changes by {by_diffusivity:.6f} per unit of diffusivity.")
    print("PASS")


if __name__ == "__main__":
    main()
