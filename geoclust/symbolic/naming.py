"""The names of the entries of vectors and matrices in the catalogue."""


def numbered(letter: str, dimension: int) -> tuple[str, ...]:
    """Return x1, x2, …, for the letter x."""
    return tuple(f"{letter}{i + 1}" for i in range(dimension))


def triangle_names(prefix: str, dimension: int) -> tuple[str, ...]:
    """Return cov11, cov12, cov22, …, for the prefix cov; cov1_1 from ten dimensions."""
    gap = "_" * (dimension > 9)
    return tuple(f"{prefix}{j + 1}{gap}{i + 1}" for i in range(dimension) for j in range(i + 1))
